/* Around a checked launch. Under the debugger, it is repeated in debuggable code for each new finding, from the
 * memory that it started with: first the groups that the finding names, and if it does not recur there, all. Afterwards
 * memory is as the first run left it. */
#include <stdlib.h>

#include "check/checked_launch.h"
#include "core/build.h"

enum { IN_FIRST_RUN_ONLY = CHECK_MARK_READS | CHECK_MARK_WRITES };

static Snapshot *take_snapshot(const CheckedLaunch *self) {
    const LaunchCommand *command = self->command;
    Snapshot *list = NULL;
    bool is_whole = snapshot_add(&list, command->build->variables, command->build->compiled->variable_bytes);
    for (const Facts *facts = self->facts; facts < self->facts + self->segment_count; facts++) {
        if (facts->kind != SEGMENT_KIND_BUFFER || !facts->shadow || !facts->is_written) continue;
        is_whole &= snapshot_add(&list, (void *)facts->address, facts->size);
        if (facts->shadow->unset) is_whole &= snapshot_add(&list, facts->shadow->unset + facts->offset, facts->size);
    }
    for (uint32_t index = 0; index < command->signature->parameter_count; index++) {
        const ParameterSignature *parameter = &command->signature->parameters[index];
        if (parameter->kind == ARGUMENT_KIND_IMAGE && parameter->access != CL_KERNEL_ARG_ACCESS_READ_ONLY)
            is_whole &= snapshot_add(&list, command->memory[index]->data, command->memory[index]->size);
    }
    if (!is_whole) snapshot_free(list);
    return is_whole ? list : NULL;
}

cl_int checker_launch_start(LaunchCommand *command, KernelEntry *entry, void *arena) {
    TRY(checked_launch_open(command, entry, arena, false));
    CheckedLaunch *self = command->launch.checker;
    const char *texts[] = {command->signature->name, self->place, NULL};
    self->tally = journal_count(&(Entry){.kind = ENTRY_KIND_LAUNCHES}, 0, 2, texts);
    if (command->variants->history->is_watched) self->before = take_snapshot(self);
    return CL_SUCCESS;
}

/* Returns whether the debugger has stopped. */
static bool repeat(LaunchCommand *command, const Showing *showing, void *arena, bool all_groups) {
    const Launch *launch = &command->launch;
    uint64_t own = group_of_item(launch, showing->item), other = group_of_item(launch, showing->other_item);
    bool is_open = checked_launch_open(command, showing->entry, arena, true) == CL_SUCCESS;
    CheckedLaunch *self = launch->checker;
    /* Which item has the fault may depend on the order of atomics. */
    if (is_open) self->stops_any_item = all_groups;
    for (uint64_t group = 0; is_open && all_groups && !self->has_recurred && group < volume(launch->group_count);
         group++)
        checker_run_groups(showing->entry, launch, arena, group, group + 1);
    if (is_open && !all_groups && other != own) checker_run_groups(showing->entry, launch, arena, other, other + 1);
    if (is_open && !all_groups) checker_run_groups(showing->entry, launch, arena, own, own + 1);
    bool has_recurred = is_open && self->has_recurred;
    checked_launch_close(command);
    return has_recurred;
}

static const char *show_finding(LaunchCommand *command, const Showing *showing, const Snapshot *before) {
    if (command->signature->enqueues) return "it enqueues other kernels, and so cannot be repeated";
    Snapshot *after = snapshot_again(before);
    void *arena = after ? aligned_alloc(ARENA_ALIGNMENT, command->launch.local_bytes + ARENA_ALIGNMENT) : NULL;
    if (!arena) return snapshot_free(after), "there is no memory to repeat it with";
    PrintBuffer silence = {.flush = print_before_trap};
    command->launch.print_buffer = &silence;
    bool has_recurred = false;
    for (int all_groups = 0; all_groups < 2 && !has_recurred; all_groups++) {
        snapshot_restore(before);
        has_recurred = repeat(command, showing, arena, all_groups);
    }
    snapshot_restore(after);
    snapshot_free(after);
    free(arena);
    return has_recurred ? NULL : "the fault did not recur when the launch was repeated";
}

void checker_launch_end(LaunchCommand *command) {
    CheckedLaunch *self = command->launch.checker;
    if (!self) return;
    Snapshot *before = self->before;
    bool has_news = self->has_news && command->variants->history->is_watched;
    checked_launch_close(command);
    Showing showing;
    while (has_news && debugger->show(command, command->variants->checks & ~IN_FIRST_RUN_ONLY, &showing)) {
        const char *failure = show_finding(command, &showing, before);
        debugger->hide();
        if (failure) debugger->stop_here(failure);
    }
    snapshot_free(before);
}
