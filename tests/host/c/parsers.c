/* parsers NAME ROUNDS: damaged input for what the driver parses, in blocks of exact size for the sanitiser. */
#include <glob.h>

#include "core/compiler/digest.h"
#include "devices/cpu/cpu.h"
#include "host.h"

static const char SOURCE[] = "kernel void k(global int *p, local float *q, int4 n, read_only image2d_t i) { *p = n.x; }"
                             "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void other(sampler_t s) {}";
static uint64_t state = 1;
static long rounds, accepted;

static size_t below(size_t limit) { return next_random(&state) % limit; }

/* A copy with a few changes, perhaps cut short. Sizes are 8-byte words, so those get values near the limits. */
static unsigned char *damaged(const void *original, size_t *size) {
    if (below(8) == 0) *size = 1 + below(*size);
    unsigned char *copy = memcpy(malloc(*size), original, *size);
    for (size_t changes = 1 + below(3); changes && *size >= 8; changes--) {
        /* Structure is densest at the two ends. */
        size_t words = *size / 8, near = below(words < 96 ? words : 96);
        size_t place = 8 * (size_t[]){near, words - 1 - near, below(words)}[below(3)];
        uint64_t word;
        memcpy(&word, copy + place, 8);
        word = (uint64_t[]){
            0, -1, -8, word + 8, word - 1, *size - place, word ^ 1ul << below(64), word | 0xFFFFFFFF}[below(8)];
        memcpy(copy + place, &word, 8);
    }
    return copy;
}

static void binaries(Session s) {
    size_t whole;
    cl_program program = build(s, SOURCE, NULL);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof whole, &whole, NULL));
    unsigned char *binary = malloc(whole);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    for (long round = 0; round < rounds; round++) {
        size_t size = whole;
        const unsigned char *copy = damaged(binary, &size);
        cl_int code, status;
        program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &copy, &status, &code);
        CHECK(code == status &&
              code == (size == whole && !memcmp(copy, binary, size) ? CL_SUCCESS : CL_INVALID_BINARY));
        if (program) accepted += clReleaseProgram(program) == CL_SUCCESS;
        free((void *)copy);
    }
    free(binary);
}

static void inspect(cl_program program) {
    cl_kernel kernels[8];
    cl_uint count;
    char text[1 << 14];
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof text, text, NULL);
    if (clCreateKernelsInProgram(program, COUNT(kernels), kernels, &count) != CL_SUCCESS) return;
    for (accepted++; count--; OK(clReleaseKernel(kernels[count])))
        for (cl_uint index = 0; index < 5; index++) {
            clGetKernelArgInfo(kernels[count], index, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL);
            for (size_t size = 4; size <= 16; size *= 2) clSetKernelArg(kernels[count], index, size, (char[16]){0});
        }
}

static glob_t cache_entries(void) {
    char pattern[4096];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*" ENTRY_SUFFIX, getenv("CRULLER_CACHE_DIR"));
    CHECK(glob(pattern, 0, NULL, &found) == 0);
    return found;
}

/* Entries are also the compiler's replies. Each gets a right checksum, or the parser would never see it. */
static void entries(Session s) {
    static char original[1 << 16];
    Digest (*digest_of)(Bytes) = driver_symbol("digest_of");
    const char *source = SOURCE;
    cl_program program = build(s, source, "-cl-kernel-arg-info");
    glob_t found = cache_entries();
    for (char **path = found.gl_pathv; *path; path++) {
        FILE *file = fopen(*path, "r+");
        size_t whole = fread(original, 1, sizeof original, file);
        for (long round = 0; round <= rounds; round++) {
            size_t size = whole - DIGEST_BYTES;
            unsigned char *copy = round < rounds ? damaged(original, &size) : memcpy(malloc(size), original, size);
            Digest digest = digest_of((Bytes){copy, size});
            CHECK(pwrite(fileno(file), copy, size, 0) > 0 && pwrite(fileno(file), &digest, sizeof digest, size) > 0);
            CHECK(ftruncate(fileno(file), size + sizeof digest) == 0);
            free(copy);
            if (clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL) == CL_SUCCESS) inspect(program);
        }
        fclose(file);
    }
    globfree(&found);
}

static bool packs(unsigned char *image, size_t size) {
    __typeof__(packed_open) *open_image = driver_symbol("packed_open");
    __typeof__(packed_close) *close_image = driver_symbol("packed_close");
    Executable executable;
    bool is_open = open_image((Bytes){image, size}, &executable);
    if (is_open) close_image(&executable);
    free(image);
    return is_open;
}

/* The kernel's table of pointers gives its library relocations. */
static void libraries(Session s) {
    static char entry[1 << 16];
    cl_kernel kernel = build_kernel(s, "constant int a[] = {1, 3}, b[] = {2, 4}; constant int *constant t[] = {a, b};"
                                       "kernel void k(global int *p) { *p = t[p[0]][p[0]]; }");
    set_memory(kernel, 0, buffer_of(s, &(int){0}, 4));
    launch(s, kernel, 1);
    OK(clFinish(s.queue)); /* only then is its code in the cache */
    glob_t found = cache_entries();
    for (char **path = found.gl_pathv; *path; path++) {
        FILE *file = fopen(*path, "r");
        EntryTrailer trailer;
        memcpy(&trailer, entry + fread(entry, 1, sizeof entry, file) - sizeof trailer, sizeof trailer);
        fclose(file);
        size_t whole = trailer.code_bytes ? trailer.code_bytes - 1 : 0; /* a NUL follows all code */
        for (size_t size = 1; size <= whole; size++)
            CHECK(packs(memcpy(malloc(size), entry, size), size) == (size == whole));
        for (long round = 0; whole && round < rounds; round++) {
            size_t size = whole;
            unsigned char *copy = damaged(entry, &size);
            accepted += packs(copy, size);
        }
    }
    globfree(&found);
}

/* A kernel's stray store can land among the records, so nothing in them is trusted. */
static void print_buffers(Session s) {
    static const char *const PIECES[] = {"%", "%", "%",  "%%", "ll", "d", "u",  "x", "f",   "g",
                                         "a", "c", "s",  "p",  "n",  "*", "1$", "-", "0",   "#",
                                         ".", "3", "17", "L",  "h",  "m", "S",  " ", "text"};
    void (*print_records)(const PrintBuffer *) = driver_symbol("print_records");
    for (long round = 0; round < rounds; round++) {
        enum { RECORD = sizeof(PrintBuffer) / 8, RECORD_WORDS = 22 };
        uint64_t words[RECORD + RECORD_WORDS] = {8 * RECORD_WORDS, [RECORD] = 8 * RECORD_WORDS};
        char *format = (char *)&words[RECORD + 1];
        for (size_t count = below(10); count; count--) strcat(format, PIECES[below(COUNT(PIECES))]);
        for (size_t index = RECORD + 2 + strlen(format) / 8; index < COUNT(words); index++)
            words[index] = below(2) ? 0x4141414141414141 : below(100);
        size_t size = sizeof words;
        PrintBuffer *buffer = below(2) ? (void *)damaged(words, &size) : memcpy(malloc(size), words, size);
        if (size >= sizeof *buffer) {
            buffer->capacity = size - sizeof *buffer;
            print_records(buffer);
            accepted++;
        }
        free(buffer);
    }
}

int parsers_main(char **arguments) {
    const Scenario parsers[] = {
        {"binaries", binaries}, {"entries", entries}, {"libraries", libraries}, {"print_buffers", print_buffers}};
    rounds = atol(arguments[1]);
    for (size_t index = 0; index < COUNT(parsers); index++)
        if (strcmp(parsers[index].name, arguments[0]) == 0) OK(attempt(&parsers[index]));
    printf("\n%ld accepted\n", accepted);
    return 0;
}
