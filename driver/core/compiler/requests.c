/* compiler.h: each call is a key, answered by the cache or else by the compiler. */
#include <stdlib.h>

#include "core/checker.h"
#include "cache.h"
#include "connection.h"
#include "installation.h"

_Static_assert(STATUS_OK == (int)COMPILER_OK && STATUS_FAILED == (int)COMPILER_FAILED &&
                   STATUS_INVALID_OPTIONS == (int)COMPILER_INVALID_OPTIONS &&
                   STATUS_INVALID_INPUT == (int)COMPILER_INVALID_INPUT,
               "the compiler's status is passed on as it is");

#define MALFORMED "error: the compiler's answer is malformed\n"

typedef struct {
    const char *target;
    Writer key;
    Bytes attachment;
    Urgency urgency;
    bool cacheable;
    /* Once it is answered: */
    CachePlace place;
    Entry entry;
    bool on_disk;
} Request;

/* A program, and after it its kernels and all their parameters. */
typedef struct {
    CompiledProgram program;
    Bytes working_binary;
    KernelSignature kernels[];
} Program;

static CompilerStatus fail(const char *reason, char **log) {
    free(*log);
    return (*log = strdup(reason)) ? COMPILER_FAILED : COMPILER_OUT_OF_MEMORY;
}

static void begin_request(Request *request, const char *target, Task task) {
    *request = (Request){.target = target};
    uint64_t stamp;
    request->cacheable = package_stamp(&stamp);
    put_number(&request->key, stamp);
    put(&request->key, text_bytes(target));
    size_t settings = begin_list(&request->key);
    char names[] = SETTINGS, *rest = names;
    for (const char *name; (name = strsep(&rest, " "));) put(&request->key, text_bytes(setting_for_compiler(name)));
    end_list(&request->key, settings);
    put_number(&request->key, task);
}

static CompilerStatus check_written(const Writer *list, char **log) {
    if (list->state == WRITER_TOO_LONG) return fail("error: the program passes the limit of 1 GiB\n", log);
    return list->state == WRITER_OK ? COMPILER_OK : COMPILER_OUT_OF_MEMORY;
}

static CompilerStatus ask(Request *request, char **log) {
    Writer message = {0};
    size_t start = begin_list(&message);
    put(&message, text_bytes(request->place.folder));
    put(&message, (Bytes){request->key.data, request->key.size});
    put(&message, request->attachment);
    end_list(&message, start);
    void *reply;
    size_t size;
    CompilerStatus status = check_written(&message, log);
    if (status == COMPILER_OK)
        status = ask_compiler(request->target, (Bytes){message.data, message.size},
                              request->urgency == URGENCY_BACKGROUND, &reply, &size, log);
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
    cache_locate(place, (Bytes){request->key.data, request->key.size});
    if (!request->cacheable) place->folder[0] = place->path[0] = 0;
    if ((request->on_disk = cache_read(place, &request->entry))) return COMPILER_OK;
    if (request->urgency == URGENCY_CACHE_ONLY) return COMPILER_FAILED;

    /* Nobody must come to wait for the background. */
    int claim = request->urgency == URGENCY_NOW ? cache_claim(place) : -1;
    request->on_disk = claim >= 0 && cache_read(place, &request->entry);
    CompilerStatus status = request->on_disk ? COMPILER_OK : ask(request, log);
    cache_release(claim);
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
    case ARGUMENT_KIND_IMAGE: return parameter.size == sizeof(Image);
    case ARGUMENT_KIND_SAMPLER: return parameter.size == sizeof(uint32_t);
    default: return parameter.kind == ARGUMENT_KIND_VALUE;
    }
}

static void take_kernel(Reader *results, KernelSignature *kernel, ParameterSignature *parameters, uint32_t room) {
    KernelRecord record;
    take_record(results, &record, sizeof record);
    *kernel = (KernelSignature){.parameters = parameters,
                                .argument_bytes = record.argument_bytes,
                                .local_bytes = record.local_bytes,
                                .private_bytes = record.private_bytes,
                                .sub_group_count = record.sub_group_count,
                                .uniform_groups = record.uniform_groups};
    memcpy(kernel->required_size, record.required_size, sizeof record.required_size);
    kernel->name = take(results).data;
    kernel->attributes = take(results).data;
    if (record.parameter_count > room) results->failed = true;
    while (!results->failed && kernel->parameter_count < record.parameter_count) {
        ParameterRecord each;
        take_record(results, &each, sizeof each);
        const char *name = take(results).data, *type = take(results).data;
        parameters[kernel->parameter_count++] =
            (ParameterSignature){name, type, each.kind, each.offset, each.size, each.access, each.qualifiers};
        if ((uint64_t)each.offset + each.size > record.argument_bytes || !suits_kind(each)) results->failed = true;
    }
}

static CompilerStatus take_program(Entry *entry, CompiledProgram **result, char **log) {
    Reader *results = &entry->results;
    ProgramRecord record;
    take_record(results, &record, sizeof record);
    Bytes binary = take(results), working = take(results);
    if (!working.size) working = binary;
    BinaryHeader header;
    if (binary.size < sizeof header || working.size < sizeof header ||
        (uint64_t)record.kernel_count + record.parameter_count > results->rest.size)
        return fail(MALFORMED, log);
    memcpy(&header, binary.data, sizeof header);

    Program *made = malloc(sizeof *made + record.kernel_count * sizeof(KernelSignature) +
                           record.parameter_count * sizeof(ParameterSignature));
    if (!made) return COMPILER_OUT_OF_MEMORY;
    made->working_binary = working;
    made->program = (CompiledProgram){
        .binary = binary,
        .binary_type = header.type,
        .kernel_count = record.kernel_count,
        .kernels = made->kernels,
        .variable_bytes = record.variable_bytes,
        .has_argument_info = record.has_argument_info,
        .identity = {(const char *)working.data + offsetof(BinaryHeader, digest), DIGEST_BYTES},
        .storage = entry->storage,
    };
    ParameterSignature *parameters = (ParameterSignature *)(made->kernels + record.kernel_count);
    for (uint32_t i = 0, used = 0; i < record.kernel_count; used += made->kernels[i++].parameter_count)
        take_kernel(results, &made->kernels[i], parameters + used, record.parameter_count - used);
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
    Request request;
    begin_request(&request, target, task);
    put(&request.key, text_bytes(options));
    for (size_t i = 0; i < input_count; i++) put(&request.key, inputs[i]);
    for (size_t i = 0; i < header_count; i++) {
        put(&request.key, text_bytes(headers[i].name));
        put(&request.key, headers[i].source);
    }
    *program = NULL;
    CompilerStatus status = resolve(&request, log);
    if (status == COMPILER_OK) status = take_program(&request.entry, program, log);
    if (status != COMPILER_OK) free(request.entry.storage);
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

void compiled_program_free(CompiledProgram *program) {
    if (program) free(program->storage);
    free(program);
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
    if (entry->results.failed || !entry->code.size) return fail(MALFORMED, log);
    CompiledCode *code = malloc(sizeof *code + strlen(request->place.path) + 1);
    if (!code) return COMPILER_OUT_OF_MEMORY;
    const char *path = request->on_disk ? strcpy((char *)(code + 1), request->place.path) : NULL;
    *code = (CompiledCode){entry->code, info, path, entry->storage};
    *result = code;
    return COMPILER_OK;
}

CompilerStatus compiler_code(const char *target, const CompiledProgram *program, const char *kernel,
                             const Variant *variant, Bytes arguments, Urgency urgency, CompiledCode **code, char **log) {
    Request request;
    begin_request(&request, target, TASK_CODE);
    put(&request.key, program->identity);
    put(&request.key, text_bytes(kernel));
    put(&request.key, BYTES_OF(*variant));
    put(&request.key, arguments);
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
