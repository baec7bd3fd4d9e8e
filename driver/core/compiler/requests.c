/* compiler.h: each call is a key, answered by the cache or else by the compiler. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache.h"
#include "connection.h"
#include "installation.h"

_Static_assert(STATUS_OK == (int)COMPILER_OK && STATUS_FAILED == (int)COMPILER_FAILED &&
                   STATUS_INVALID_OPTIONS == (int)COMPILER_INVALID_OPTIONS &&
                   STATUS_INVALID_INPUT == (int)COMPILER_INVALID_INPUT,
               "the compiler's status is passed on as it is");

#define MALFORMED "error: the compiler's answer is malformed\n"

/* What the environment says at one moment. A program keeps it, as other threads must not read the environment. */
typedef struct {
    const char *target;
    Writer key_start;
    char *folder; /* of the cache, or empty. NULL for want of memory */
} Circumstances;

typedef struct {
    const Circumstances *circumstances;
    Writer key;
    Bytes attachment;
    Urgency urgency;
    /* Once it is answered: */
    CachePlace place;
    Entry entry;
    bool on_disk;
} Request;

/* A program, and after it its kernels and all their parameters. */
typedef struct {
    CompiledProgram program;
    atomic_uint references;
    Circumstances circumstances;
    Bytes working_binary;
    _Atomic uint64_t known_to; /* the compiler that has been sent the binary with a wish */
    KernelSignature kernels[];
} Program;

static CompilerStatus fail(const char *reason, char **log) {
    free(*log);
    return (*log = strdup(reason)) ? COMPILER_FAILED : COMPILER_OUT_OF_MEMORY;
}

static Circumstances read_circumstances(const char *target) {
    Writer key = {0};
    uint64_t stamp;
    char folder[PATH_MAX] = "";
    if (package_stamp(&stamp)) cache_name_folder(folder);
    put_number(&key, stamp);
    put(&key, text_bytes(target));
    size_t settings = begin_list(&key);
    char names[] = SETTINGS, *rest = names;
    for (const char *name; (name = strsep(&rest, " "));) put(&key, text_bytes(secure_getenv(name)));
    end_list(&key, settings);
    return (Circumstances){target, key, strdup(folder)};
}

static void free_circumstances(Circumstances *circumstances) {
    free(circumstances->key_start.data);
    free(circumstances->folder);
}

static void begin_request(Request *request, const Circumstances *circumstances, Task task) {
    *request = (Request){.circumstances = circumstances};
    request->key.state = circumstances->folder ? circumstances->key_start.state : WRITER_OUT_OF_MEMORY;
    put_fields(&request->key, (Bytes){circumstances->key_start.data, circumstances->key_start.size});
    put_number(&request->key, task);
}

static void begin_kernel_request(Request *request, const CompiledProgram *program, const char *kernel, Task task) {
    begin_request(request, &((const Program *)program)->circumstances, task);
    put(&request->key, program->identity);
    put(&request->key, text_bytes(kernel));
}

static void begin_variant_request(Request *request, const CompiledProgram *program, const char *kernel,
                                  const Variant *variant, Bytes arguments, Task task) {
    begin_kernel_request(request, program, kernel, task);
    if (!arguments.data) request->key.state = WRITER_OUT_OF_MEMORY;
    put(&request->key, BYTES_OF(*variant));
    put(&request->key, arguments);
}

static void locate(Request *request) {
    cache_locate(&request->place, request->circumstances->folder, (Bytes){request->key.data, request->key.size});
}

static Writer write_message(const Request *request, const Wish *wishes, size_t wish_count) {
    Writer message = {0};
    size_t start = begin_list(&message);
    put(&message, text_bytes(request->place.folder));
    put(&message, (Bytes){request->key.data, request->key.size});
    put(&message, request->attachment);
    for (const Wish *wish = wishes; wish_count--; wish++) {
        put_number(&message, wish->worth);
        put(&message, BYTES_OF(wish->variant));
        put(&message, wish->arguments);
    }
    end_list(&message, start);
    return message;
}

static CompilerStatus check_written(const Writer *list, char **log) {
    if (list->state == WRITER_TOO_LONG) return fail("error: the program passes the limit of 1 GiB\n", log);
    return list->state == WRITER_OK ? COMPILER_OK : COMPILER_OUT_OF_MEMORY;
}

static CompilerStatus ask(Request *request, char **log) {
    Writer message = write_message(request, NULL, 0);
    Manner manner = request->urgency == URGENCY_BACKGROUND ? MANNER_BACKGROUND : MANNER_AWAITED;
    void *reply;
    size_t size;
    CompilerStatus status = check_written(&message, log);
    if (status == COMPILER_OK)
        status = ask_compiler(request->circumstances->target, (Bytes){message.data, message.size}, manner, &reply,
                              &size, log);
    free(message.data);
    if (status != COMPILER_OK) return status;

    request->entry.storage = reply;
    Reader fields = {.rest = {reply, size}};
    uint64_t stored;
    take_record(&fields, &stored, sizeof stored);
    request->on_disk = stored;
    return entry_open(take(&fields), &request->place.key, &request->entry) ? COMPILER_OK : fail(MALFORMED, log);
}

static CompilerStatus look_up_or_ask(Request *request, char **log) {
    CachePlace *place = &request->place;
    locate(request);
    if ((request->on_disk = cache_read(place, &request->entry))) return COMPILER_OK;
    if (request->urgency == URGENCY_CACHE_ONLY) return COMPILER_FAILED;

    OwnDescriptor claim;
    bool is_claimed = cache_claim(place, &claim);
    request->on_disk = is_claimed && cache_read(place, &request->entry);
    CompilerStatus status = request->on_disk ? COMPILER_OK : ask(request, log);
    if (is_claimed) cache_release(&claim);
    return status;
}

/* Leaves `entry.storage` to the caller, whatever the status. */
static CompilerStatus resolve(Request *request, char **log) {
    *log = NULL;
    CompilerStatus status = check_written(&request->key, log);
    if (status == COMPILER_OK) status = look_up_or_ask(request, log);
    free(request->key.data);
    if (status != COMPILER_OK) return status;
    if (request->entry.status > STATUS_INVALID_INPUT) return fail(MALFORMED, log);
    if (*request->entry.log && !(*log = strdup(request->entry.log))) return COMPILER_OUT_OF_MEMORY;
    return request->entry.status;
}

static bool suits_kind(ParameterRecord parameter) {
    switch (parameter.kind) {
    case ARGUMENT_KIND_GLOBAL ... ARGUMENT_KIND_LOCAL: return parameter.size == sizeof(uint64_t);
    case ARGUMENT_KIND_INTEGER: return parameter.size <= sizeof(uint64_t);
    case ARGUMENT_KIND_QUEUE: return parameter.size == sizeof(void *);
    case ARGUMENT_KIND_IMAGE: return parameter.size == sizeof(Image);
    case ARGUMENT_KIND_SAMPLER: return parameter.size == sizeof(uint32_t);
    default: return parameter.kind == ARGUMENT_KIND_VALUE;
    }
}

static void take_kernel(Reader *results, KernelSignature *kernel, ParameterSignature *parameters, uint32_t room) {
    KernelRecord record;
    take_record(results, &record, sizeof record);
    *kernel = (KernelSignature){.parameters = parameters,
                                .parameter_count = record.parameter_count,
                                .argument_bytes = record.argument_bytes,
                                .local_bytes = record.local_bytes,
                                .private_bytes = record.private_bytes,
                                .sub_group_size = record.sub_group_size,
                                .sub_group_count = record.sub_group_count,
                                .enqueues = record.enqueues,
                                .has_loops = record.has_loops,
                                .uniform_groups = record.uniform_groups};
    memcpy(kernel->required_size, record.required_size, sizeof record.required_size);
    kernel->name = take(results).data;
    kernel->attributes = take(results).data;
    if (record.slot_count > room || record.parameter_count > record.slot_count) results->failed = true;
    while (!results->failed && kernel->slot_count < record.slot_count) {
        ParameterRecord each;
        take_record(results, &each, sizeof each);
        const char *name = take(results).data, *type = take(results).data;
        parameters[kernel->slot_count++] =
            (ParameterSignature){name, type, each.kind, each.offset, each.size, each.access, each.qualifiers};
        if ((uint64_t)each.offset + each.size > record.argument_bytes || !suits_kind(each)) results->failed = true;
    }
}

static CompilerStatus take_program(Request *request, CompiledProgram **result, char **log) {
    Entry *entry = &request->entry;
    Reader *results = &entry->results;
    ProgramRecord record;
    take_record(results, &record, sizeof record);
    Bytes binary = take(results), working = take(results);
    if (!working.size) working = binary;
    BinaryHeader header;
    uint64_t count = (uint64_t)record.kernel_count + record.block_count;
    if (binary.size < sizeof header || working.size < sizeof header || count + record.slot_count > results->rest.size)
        return fail(MALFORMED, log);
    memcpy(&header, binary.data, sizeof header);

    Program *made =
        malloc(sizeof *made + count * sizeof(KernelSignature) + record.slot_count * sizeof(ParameterSignature));
    if (!made) return COMPILER_OUT_OF_MEMORY;
    *made = (Program){.references = 1, .circumstances = *request->circumstances, .working_binary = working};
    made->program = (CompiledProgram){
        .binary = binary,
        .binary_type = header.type,
        .kernel_count = record.kernel_count,
        .block_count = record.block_count,
        .is_debug = record.is_debug,
        .kernels = made->kernels,
        .variable_bytes = record.variable_bytes,
        .has_argument_info = record.has_argument_info,
        .identity = {(const char *)working.data + offsetof(BinaryHeader, digest), DIGEST_BYTES},
        .storage = entry->storage,
    };
    ParameterSignature *parameters = (ParameterSignature *)(made->kernels + count);
    for (uint32_t i = 0, used = 0; i < count; used += made->kernels[i++].slot_count)
        take_kernel(results, &made->kernels[i], parameters + used, record.slot_count - used);
    if (results->failed) {
        free(made);
        return fail(MALFORMED, log);
    }
    *result = &made->program;
    return COMPILER_OK;
}

static CompilerStatus make_program(const char *target, Task task, const char *options, const Bytes *inputs,
                                   size_t input_count, const EmbeddedHeader *headers, size_t header_count,
                                   CompiledProgram **program, char **log) {
    Circumstances circumstances = read_circumstances(target);
    Request request;
    begin_request(&request, &circumstances, task);
    put(&request.key, text_bytes(options));
    for (size_t i = 0; i < input_count; i++) put(&request.key, inputs[i]);
    for (size_t i = 0; i < header_count; i++) {
        put(&request.key, text_bytes(headers[i].name));
        put(&request.key, headers[i].source);
    }
    *program = NULL;
    CompilerStatus status = resolve(&request, log);
    if (status == COMPILER_OK) status = take_program(&request, program, log);
    if (status == COMPILER_OK) return status;
    free(request.entry.storage);
    free_circumstances(&circumstances);
    return status;
}

CompilerStatus compiler_build(const char *target, Bytes source, const char *options, CompiledProgram **program,
                              char **log) {
    return make_program(target, TASK_BUILD, options, &source, 1, NULL, 0, program, log);
}

CompilerStatus compiler_compile(const char *target, Bytes source, const char *options, const EmbeddedHeader *headers,
                                size_t header_count, CompiledProgram **program, char **log) {
    return make_program(target, TASK_COMPILE, options, &source, 1, headers, header_count, program, log);
}

CompilerStatus compiler_link(const char *target, const Bytes *binaries, size_t binary_count, const char *options,
                             CompiledProgram **program, char **log) {
    return make_program(target, TASK_LINK, options, binaries, binary_count, NULL, 0, program, log);
}

CompilerStatus compiler_build_binary(const char *target, Bytes binary, const char *options, CompiledProgram **program,
                                     char **log) {
    return make_program(target, TASK_BUILD_BINARY, options, &binary, 1, NULL, 0, program, log);
}

CompilerStatus compiler_build_il(const char *target, Bytes il, Bytes constants, const char *options, bool executable,
                                 CompiledProgram **program, char **log) {
    Task task = executable ? TASK_BUILD_IL : TASK_COMPILE_IL;
    return make_program(target, task, options, (Bytes[]){il, constants}, 2, NULL, 0, program, log);
}

CompiledProgram *compiled_program_retain(CompiledProgram *program) {
    ((Program *)program)->references++;
    return program;
}

void compiled_program_release(CompiledProgram *program) {
    if (!program || --((Program *)program)->references) return;
    free_circumstances(&((Program *)program)->circumstances);
    free(program->storage);
    free(program);
}

void compiled_program_save(const CompiledProgram *program, const char *folder, char name[PROGRAM_NAME_BYTES]) {
    for (size_t at = 0; at < PROGRAM_NAME_BYTES / 2; at++)
        sprintf(name + 2 * at, "%02x", ((const uint8_t *)program->identity.data)[at]);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s" BINARY_SUFFIX, folder, name);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return;
    Bytes binary = ((const Program *)program)->working_binary;
    if (write(file, binary.data, binary.size) != (ssize_t)binary.size) unlink(path);
    close(file);
}

uint32_t compiler_binary_type(Bytes binary) {
    BinaryHeader header;
    if (binary.size < sizeof header) return 0;
    memcpy(&header, binary.data, sizeof header);
    size_t start = offsetof(BinaryHeader, version);
    bool valid = !memcmp(header.magic, BINARY_MAGIC, sizeof header.magic) && header.version >= 1 &&
                 header.version <= BINARY_VERSION && (header.type == 1 || header.type == 2 || header.type == 4) &&
                 digest_matches((Bytes){(const char *)binary.data + start, binary.size - start}, header.digest);
    return valid ? header.type : 0;
}

static CompilerStatus take_code(Request *request, CompiledCode **result, char **log) {
    Entry *entry = &request->entry;
    CodeInfo info;
    take_record(&entry->results, &info, sizeof info);
    const char *schedules = take(&entry->results).data;
    if (entry->results.failed || !entry->code.size) return fail(MALFORMED, log);
    CompiledCode *code = malloc(sizeof *code + strlen(request->place.path) + 1);
    if (!code) return COMPILER_OUT_OF_MEMORY;
    const char *path = request->on_disk ? strcpy((char *)(code + 1), request->place.path) : NULL;
    *code = (CompiledCode){entry->code, info, schedules, path, entry->storage};
    *result = code;
    return COMPILER_OK;
}

CompilerStatus compiler_code(const CompiledProgram *program, const char *kernel, const Variant *variant,
                             Bytes arguments, Urgency urgency, CompiledCode **code, char **log) {
    Request request;
    begin_variant_request(&request, program, kernel, variant, arguments, TASK_CODE);
    request.attachment = ((const Program *)program)->working_binary;
    request.urgency = urgency;
    *code = NULL;
    CompilerStatus status = resolve(&request, log);
    if (status == COMPILER_OK) status = take_code(&request, code, log);
    if (status != COMPILER_OK) free(request.entry.storage);
    return status;
}

void compiled_code_free(CompiledCode *code) {
    if (code) free(code->storage);
    free(code);
}

void compiler_recall(const CompiledProgram *program, const char *kernel,
                     void (*found)(void *context, const Variant *variant, Bytes arguments), void *context) {
    Request request;
    begin_kernel_request(&request, program, kernel, TASK_VARIANTS);
    request.urgency = URGENCY_CACHE_ONLY;
    char *log;
    for (bool is_known = resolve(&request, &log) == COMPILER_OK; is_known && request.entry.results.rest.size;) {
        Variant variant;
        take_record(&request.entry.results, &variant, sizeof variant);
        Bytes arguments = take(&request.entry.results);
        if (!request.entry.results.failed) found(context, &variant, arguments);
    }
    free(log);
    free(request.entry.storage);
}

bool compiler_read_trials(const CompiledProgram *program, const char *kernel, const Variant *variant, Bytes arguments,
                          void *record, size_t size) {
    Request request;
    begin_variant_request(&request, program, kernel, variant, arguments, TASK_TRIALS);
    request.urgency = URGENCY_CACHE_ONLY;
    char *log;
    bool is_found = resolve(&request, &log) == COMPILER_OK;
    if (is_found) take_record(&request.entry.results, record, size);
    free(log);
    free(request.entry.storage);
    return is_found && !request.entry.results.failed;
}

void compiler_write_trials(const CompiledProgram *program, const char *kernel, const Variant *variant, Bytes arguments,
                           Bytes record) {
    Request request;
    begin_variant_request(&request, program, kernel, variant, arguments, TASK_TRIALS);
    if (!request.key.state) locate(&request);
    if (cache_is_writable(&request.place)) cache_write(&request.place, record);
    free(request.key.data);
}

static uint64_t tell(const Request *request, Manner manner, const Wish *wishes, size_t wish_count) {
    Writer message = write_message(request, wishes, wish_count);
    Bytes bytes = {message.data, message.size};
    uint64_t compiler = message.state ? 0 : tell_compiler(request->circumstances->target, bytes, manner);
    free(message.data);
    return compiler;
}

void compiler_wish(CompiledProgram *compiled, const char *kernel, const Wish *wishes, size_t count) {
    Program *program = (Program *)compiled;
    Request request;
    begin_kernel_request(&request, compiled, kernel, TASK_VARIANTS);
    if (!request.key.state) locate(&request);
    if (cache_is_writable(&request.place)) {
        bool is_known = program->known_to && program->known_to == compiler_number();
        if (!is_known) request.attachment = program->working_binary;
        uint64_t compiler = tell(&request, MANNER_WISHES, wishes, count);
        if (!is_known) program->known_to = compiler;
    }
    free(request.key.data);
}

void compiler_anticipate(const char *target) {
    static atomic_bool has_looked;
    if (atomic_exchange(&has_looked, true)) return;
    char host[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", host, sizeof host);
    Circumstances circumstances = read_circumstances(target);
    Request request;
    begin_request(&request, &circumstances, TASK_HOST);
    put(&request.key, (Bytes){host, length > 0 ? length : 0});
    if (!request.key.state) {
        locate(&request);
        /* A cache that cannot be written to was filled for this, and cannot tell by whom. */
        bool is_served =
            *request.place.folder && (!cache_is_writable(&request.place) || cache_read(&request.place, &request.entry));
        /* Of a job's ranks that start together, only one will have much to compile. */
        if (!is_served && cache_reserve(&request.place)) tell(&request, MANNER_GREETING, NULL, 0);
    }
    free(request.entry.storage);
    free(request.key.data);
    free_circumstances(&circumstances);
}

bool compiler_was_started(void) { return compiler_number(); }
