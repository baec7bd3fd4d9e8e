/* serve: runs the kernels that harness/emulated.py sends. Each field is a 64-bit size and that many bytes. */
#include <sys/mman.h>

#include "host.h"

enum { VALUE, LOCAL, BUFFER };
enum { UNGUARDED, GUARD_AT_START, GUARD_AT_END };
enum { GUARD_BYTES = 1 << 20, MAX_BUFFERS = 64 };

typedef struct {
    char *data;
    size_t size;
} Field;

static Field fields[1024], *next_field, pages[MAX_BUFFERS];
static FILE *replies;
static char build_log[1 << 16];

static bool read_job(void) {
    size_t count;
    if (fread(&count, sizeof count, 1, stdin) != 1) return false;
    CHECK(count <= COUNT(fields));
    for (Field *field = next_field = fields; field < fields + count; field++) {
        CHECK(fread(&field->size, sizeof field->size, 1, stdin) == 1);
        field->data = realloc(field->data, field->size + 1);
        CHECK(fread(field->data, 1, field->size, stdin) == field->size);
        field->data[field->size] = 0;
    }
    return true;
}

static Field take(void) { return *next_field++; }
static size_t take_number(void) { return *(size_t *)take().data; }

static void send_field(const void *data, size_t size) {
    CHECK(fwrite(&size, sizeof size, 1, replies) == 1 && fwrite(data, 1, size, replies) == size);
}

static cl_mem take_buffer(Session s, Field *contents, Field *mapping) {
    size_t guard = take_number();
    *contents = take();
    if (guard == UNGUARDED) return buffer_of(s, contents->data, contents->size);
    size_t room = (contents->size + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES, size = room + 2 * GUARD_BYTES;
    *mapping = (Field){mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size};
    CHECK(mprotect(mapping->data + GUARD_BYTES, room, PROT_READ | PROT_WRITE) == 0);
    char *start = mapping->data + GUARD_BYTES + (guard == GUARD_AT_END ? room - contents->size : 0);
    memcpy(start, contents->data, contents->size);
    return NEW(clCreateBuffer, s.context, CL_MEM_USE_HOST_PTR, contents->size, start);
}

static void take_argument(cl_kernel kernel, cl_uint index, const cl_mem *buffers, const Field *contents) {
    size_t kind = take_number();
    if (kind == BUFFER) {
        size_t which = take_number(), offset = take_number();
        cl_buffer_region region = {offset, contents[which].size - offset};
        cl_mem buffer = buffers[which];
        set_memory(kernel, index,
                   offset ? NEW(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region) : buffer);
    } else {
        Field value = kind == VALUE ? take() : (Field){NULL, take_number()};
        OK(clSetKernelArg(kernel, index, value.size, value.data));
    }
}

static Field contents[MAX_BUFFERS];
static size_t buffer_count;

static void run_job(Session s) {
    Field source = take(), options = take(), name = take(), size = take(), local = take(), offset = take();
    bool is_spirv = source.size > 4 && memcmp(source.data, "\x03\x02\x23\x07", 4) == 0;
    cl_program program = is_spirv
                             ? NEW(clCreateProgramWithIL, s.context, source.data, source.size)
                             : NEW(clCreateProgramWithSource, s.context, 1, (const char **)&source.data, &source.size);
    cl_int code = clBuildProgram(program, 0, NULL, options.data, NULL, NULL);
    clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, sizeof build_log, build_log, NULL);
    OK(code);
    cl_kernel kernel;
    if (name.size) {
        kernel = NEW(clCreateKernel, program, name.data);
    } else {
        OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
        KEEP(kernel);
    }
    cl_mem buffers[MAX_BUFFERS];
    CHECK((buffer_count = take_number()) <= MAX_BUFFERS);
    for (size_t index = 0; index < buffer_count; index++)
        buffers[index] = take_buffer(s, &contents[index], &pages[index]);
    for (size_t index = 0, count = take_number(); index < count; index++)
        take_argument(kernel, index, buffers, contents);
    code = clEnqueueNDRangeKernel(s.queue, kernel, size.size / 8, offset.size ? (size_t *)offset.data : NULL,
                                  (size_t *)size.data, local.size ? (size_t *)local.data : NULL, NO_EVENTS);
    clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, sizeof build_log, build_log, NULL);
    OK(code);
    OK(clFinish(s.queue));
    for (size_t index = 0; index < buffer_count; index++)
        read_all(s, buffers[index], contents[index].data, contents[index].size);
}

int serve_main(char **arguments) {
    replies = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a kernel prints must not land among the replies */
    while (read_job()) {
        cl_int code = attempt(&(Scenario){"job", run_job});
        send_field(&code, sizeof code);
        send_field(build_log, strlen(build_log));
        for (size_t index = 0; index < buffer_count; index++) {
            if (code == CL_SUCCESS) send_field(contents[index].data, contents[index].size);
            if (pages[index].size) munmap(pages[index].data, pages[index].size);
            pages[index].size = 0;
        }
        fflush(replies);
    }
    return 0;
}
