/* Follows each command through its queue: what it is ordered after, and what memory it touches. */
#include <stdlib.h>

#include "check/transfers.h"
#include "check/watch.h"
#include "core/queue.h"

static Uses host_uses;
static uint64_t latest_serial;

void checker_enter_from_kernel(const Command *command) { host_place_set(command->watch ? command->watch->place : ""); }

static void follow(Watch *watch, Clock *clock) {
    if (clock) watch->before[watch->before_count++] = clock_hold(clock);
}

static void replace(Clock **slot, Clock *clock) {
    clock_hold(clock);
    clock_drop(*slot);
    *slot = clock;
}

/* A user event's clock is filled when its status is set, which is before anything that waits for it is ready. */
static Clock *clock_of(cl_event event) {
    Story *story = story_of(event);
    if (story && !story->clock && !event->queue) story->clock = clock_create();
    return story ? story->clock : NULL;
}

static void join_queue(Command *command, Story *queue) {
    Watch *watch = command->watch;
    cl_uint type = command->event.type;
    follow(watch, queue->clock);
    if (command->in_order || type == CL_COMMAND_BARRIER) replace(&queue->clock, watch->clock);
    if (command->in_order) return;
    if (command->after_all) {
        follow(watch, queue->since_marker);
        replace(&queue->since_marker, NULL);
    }
    if (!queue->since_marker) queue->since_marker = clock_create();
    watch->later = clock_hold(queue->since_marker);
}

static Region side_of(const Command *command, bool is_written) {
    const CopyCommand *copy = (const CopyCommand *)command;
    const FillCommand *fill = (const FillCommand *)command;
    bool fills = command->work == WORK_FILL;
    const size_t *size = fills ? fill->size : copy->size;
    Place place = fills ? fill->destination : is_written ? copy->destination : copy->source;
    return (Region){place, {size[0], size[1], size[2]}};
}

static void note_mapping(Command *command) {
    Watch *watch = command->watch;
    watch->mapping = *command->mapping;
    watch->mapping.next = (Mapping *)command->mapping;
    if (command->event.type == CL_COMMAND_UNMAP_MEM_OBJECT) end_loan_of_mapping(command->mapping, true);
}

void checker_enqueued(Command *command, cl_uint wait_count, const cl_event *waits, bool blocking) {
    bool is_launch = command->work == WORK_LAUNCH;
    size_t count = is_launch ? ((LaunchCommand *)command)->signature->slot_count : COUNT(command->memory);
    const cl_mem *memory = is_launch ? ((LaunchCommand *)command)->memory : command->memory;
    size_t each = sizeof(Holding) + sizeof(Extent), clocks = wait_count + 2ul;
    Watch *watch = calloc(1, sizeof *watch + count * each + clocks * sizeof(Clock *));
    checker_lock();
    Story *queue = story_of(command->event.queue), *own = story_of(command);
    if (!watch || !queue || !own) {
        lack_of_shadow(sizeof *watch);
        free(watch);
        return checker_unlock();
    }
    *watch = (Watch){current_call ?: "", host_place(), host_caller(), blocking,
                     .extents = (Extent *)(watch->holdings + count)};
    watch->before = (Clock **)(watch->extents + count);
    watch->serial = ++latest_serial;
    command->watch = watch;
    for (size_t index = 0; index < count; index++)
        if (memory[index]) watch->holdings[index] = holding_of(memory[index]);
    const Story *parent = command->parent ? command->parent->event.object.story : NULL;
    if (parent) { /* the host sees one command */
        watch->name = "a command buffer's command";
        watch->place = own->created = parent->created;
        watch->moment = own->moment = parent->moment;
        watch->clock = clock_hold(parent->clock);
    } else {
        own->created = watch->place;
        clock_merge(watch->clock = clock_create(), host_clock());
        join_queue(command, queue);
        for (cl_uint index = 0; index < wait_count; index++) follow(watch, clock_of(waits[index]));
    }
    own->clock = clock_hold(watch->clock);
    if (command->mapping) note_mapping(command);
    if (command->work == WORK_COPY && !command->memory[1] && !blocking && is_check_on(CHECK_UNORDERED)) {
        Region source = side_of(command, false);
        watch->source = lend_source(&source, watch->name, watch->place);
    }
    checker_unlock();
}

static void take_moment(Command *command) {
    Watch *watch = command->watch;
    if (watch->moment.number) return;
    while (watch->before_count) {
        clock_merge(watch->clock, watch->before[--watch->before_count]);
        clock_drop(watch->before[watch->before_count]);
    }
    watch->moment = command->event.object.story->moment = clock_tick(watch->clock);
    clock_merge(watch->later, watch->clock);
}

static Uses *uses_of(Command *command, bool is_written) {
    cl_mem memory = command->memory[!is_written];
    Shadow *shadow = memory ? held_shadow(memory, &command->watch->holdings[!is_written]) : NULL;
    return shadow ? &shadow->uses : memory ? NULL : &host_uses;
}

static void use_side(Command *command, bool is_written) {
    Watch *watch = command->watch;
    Use use = {
        watch->moment, is_written ? MARK_WRITE : MARK_READ, side_of(command, is_written), .command = watch->name, "",
        watch->place};
    host_memory_touch(&use.region, is_written);
    Uses *uses = uses_of(command, is_written);
    if (uses && is_check_on(CHECK_UNORDERED | CHECK_MAPPED)) uses_add(uses, &use, watch->clock);
}

static void follow_transfer(Command *command) {
    Watch *watch = command->watch;
    if (command->work == WORK_COPY) use_side(command, false);
    use_side(command, true);
    if (watch->source) loan_start(watch->source);
    if (command->work != WORK_COPY || command->memory[0] || watch->is_blocking || !is_check_on(CHECK_UNORDERED)) return;
    Region source = side_of(command, false), destination = side_of(command, true);
    if (regions_overlap(&source, &destination)) return; /* an object is read into the host's memory that it uses */
    watch->destination = lend_destination(&destination, watch->name, watch->place);
    ((CopyCommand *)command)->destination = destination.place;
}

static void follow_mapping(Command *command) {
    Watch *watch = command->watch;
    const Mapping *mapping = &watch->mapping;
    bool begins = command->event.type != CL_COMMAND_UNMAP_MEM_OBJECT;
    Use use = {watch->moment,
               mapping->written ? MARK_WRITE : MARK_READ,
               side_of(command, !begins),
               .command = watch->name,
               "",
               watch->place,
               mapping->next};
    use.region.size[0] = mapping->size[0];
    host_memory_touch(&use.region, begins && mapping->written);
    Uses *uses = uses_of(command, !begins);
    if (!begins) end_loan_of_mapping(mapping->next, false);
    if (!uses || !is_check_on(CHECK_UNORDERED | CHECK_MAPPED)) return;
    if (!begins) return uses_end_mapping(uses, mapping->next, watch->moment, watch->place);
    if (!mapping->written && !uses_are_open_to_host(uses, &use.region))
        lend_mapping(&use.region, mapping->next, watch->place);
    uses_add(uses, &use, watch->clock);
}

void checker_ready(Command *command) {
    checker_lock();
    take_moment(command);
    if (command->doomed) return checker_unlock();
    if (command->watch->mapping.next)
        follow_mapping(command);
    else if (command->work == WORK_COPY || command->work == WORK_FILL)
        follow_transfer(command);
    else if (command->calls_application) /* it may touch anything */
        host_memory_touch(&(Region){{0}, {PTRDIFF_MAX, 1, 1}}, true);
    if ((command->memory[0] || command->memory[1]) && is_check_on(CHECK_UNINITIALIZED)) follow_unset_bytes(command);
    checker_unlock();
}

void checker_ended(Command *command) {
    Watch *watch = command->watch;
    checker_lock();
    take_moment(command);
    if (command->work == WORK_COPY || command->work == WORK_FILL) {
        Region written = side_of(command, true);
        host_memory_forgive(&written);
    }
    if (watch->source) loan_end(watch->source, watch->moment);
    if (watch->destination) loan_end(watch->destination, watch->moment);
    clock_drop(watch->clock);
    clock_drop(watch->later);
    command->watch = NULL;
    checker_unlock();
    free(watch);
}

void checker_awaited(cl_event event) {
    checker_lock();
    const Story *story = event->object.story;
    if (story) clock_merge(host_clock(), story->clock);
    host_memory_give_back();
    checker_unlock();
}

void checker_signalled(cl_event event) {
    checker_lock();
    clock_merge(clock_of(event), host_clock());
    host_memory_refresh();
    checker_unlock();
}
