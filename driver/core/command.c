#include "core/command.h"

#include <string.h>

#include "core/event.h"

void *command_create(cl_uint type, Work work, size_t size) {
    Command *command = object_create(TAG_EVENT, size, event_destroy);
    if (!command) return NULL;
    command->event.type = type;
    atomic_init(&command->event.status, CL_QUEUED);
    command->work = work;
    return command;
}

Command *empty_command(cl_uint type) { return command_create(type, WORK_NONE, sizeof(Command)); }

Command *copy_command(cl_uint type, cl_mem written, Place destination, cl_mem read, Place source,
                      const size_t size[3]) {
    CopyCommand *copy = command_create(type, WORK_COPY, sizeof *copy);
    if (!copy) return NULL;
    copy->command.memory[0] = object_hold(written);
    copy->command.memory[1] = object_hold(read);
    copy->destination = destination;
    copy->source = source;
    memcpy(copy->size, size, sizeof copy->size);
    return &copy->command;
}

Command *linear_copy_command(cl_uint type, cl_mem written, void *destination, cl_mem read, const void *source,
                             size_t size) {
    return copy_command(type, written, (Place){destination, size, size}, read, (Place){(char *)source, size, size},
                        (size_t[]){size, 1, 1});
}

Command *fill_command(cl_uint type, cl_mem written, Place destination, const size_t size[3], const void *pattern,
                      size_t pattern_size) {
    FillCommand *fill = command_create(type, WORK_FILL, sizeof *fill);
    if (!fill) return NULL;
    fill->command.memory[0] = object_hold(written);
    fill->destination = destination;
    memcpy(fill->size, size, sizeof fill->size);
    memcpy(fill->pattern, pattern, pattern_size);
    fill->pattern_size = pattern_size;
    return &fill->command;
}

Command *transfer_like(const Command *model) {
    const CopyCommand *copy = (const CopyCommand *)model;
    const FillCommand *fill = (const FillCommand *)model;
    cl_uint type = model->event.type;
    cl_mem written = model->memory[0];
    Command *twin = model->work == WORK_FILL
                        ? fill_command(type, written, fill->destination, fill->size, fill->pattern, fill->pattern_size)
                        : copy_command(type, written, copy->destination, model->memory[1], copy->source, copy->size);
    if (twin && model->pointers.named)
        twin->pointers = (PointerUse){.named = twin->memory, .named_count = COUNT(twin->memory)};
    return twin;
}

void command_dispose(Command *command) {
    if (command->dispose) command->dispose(command);
    object_drop(command->memory[0]);
    object_drop(command->memory[1]);
}

void command_discard(Command *command) {
    if (!command) return;
    command_dispose(command);
    object_release(command);
}
