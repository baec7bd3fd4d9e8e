/* Gives a launch its segments and their shadows. */
#include "check/checked_launch.h"

#include <stdlib.h>
#include <string.h>

#include "core/build.h"
#include "core/queue.h"
#include "core/variants.h"

enum { LEAST_PHASE_BITS = 8 };

static int bit_length(uint64_t number) { return number ? 64 - __builtin_clzl(number) : 0; }

static void use_shadow(Facts *facts, Shadow *shadow) {
    facts->shadow = shadow_hold(shadow);
    facts->address = shadow->data;
    facts->size = shadow->size;
    facts->flags = shadow->flags;
    facts->created = shadow->created;
}

static cl_int find_buffer(Facts *facts, Segment *segment, const LaunchCommand *command, uint32_t argument) {
    const ParameterSignature *parameter = &command->signature->parameters[argument];
    const char *address;
    memcpy(&address, (char *)command->launch.arguments + parameter->offset, sizeof address);
    cl_mem memory = command->memory[argument];
    facts->is_constant = parameter->kind == ARGUMENT_KIND_CONSTANT;
    facts->address = address;
    facts->parameter = parameter;
    if (!memory) return CL_SUCCESS;
    Shadow *shadow = shadow_of(memory);
    if (!shadow) return lack_of_shadow(sizeof *shadow);
    use_shadow(facts, shadow);
    facts->address = memory->data;
    facts->size = command->command.watch->holdings[argument].size;
    facts->flags = memory->flags;
    facts->created = creation_place(memory);
    facts->offset = memory->data - shadow->data;
    segment->start = address - facts->address;
    return CL_SUCCESS;
}

static int by_address(const void *left, const void *right) {
    const char *a = ((const Facts *)left)->address, *b = ((const Facts *)right)->address;
    return (a > b) - (a < b);
}

static void add_reachable(CheckedLaunch *self, Shadow *shadow) {
    const SegmentDescription *wild = (const SegmentDescription *)(self->description + sizeof self->head) + WILD_SEGMENT;
    Facts *facts = &self->facts[self->segment_count++];
    *facts = (Facts){SEGMENT_KIND_BUFFER, "{\"kind\": \"BUFFER\"}", .planes = wild->planes,
                     .is_written = wild->is_written, .marks = wild->marks};
    use_shadow(facts, shadow);
}

static bool is_reachable(const CheckedLaunch *self, const Shadow *shadow) {
    for (size_t index = self->head.segment_count; index < self->segment_count; index++)
        if (self->facts[index].shadow == shadow) return true;
    return false;
}

/* A block may have captured pointers to the buffers that the host gave, and to the program's variables. */
static cl_int add_inherited(CheckedLaunch *self, const LaunchCommand *ancestor) {
    for (uint32_t index = 0; index < ancestor->signature->slot_count; index++) {
        Shadow *shadow = ancestor->memory[index] ? shadow_of(ancestor->memory[index]) : NULL;
        if (shadow && !is_reachable(self, shadow)) add_reachable(self, shadow);
    }
    const Build *build = ancestor->build;
    if (build->variables) {
        Shadow *variables = shadow_create(build->variables, build->compiled->variable_bytes, 0, "", true);
        if (!variables) return lack_of_shadow(sizeof *variables);
        add_reachable(self, variables);
        shadow_drop(variables);
    }
    size_t own = self->head.segment_count;
    qsort(self->facts + own, self->segment_count - own, sizeof *self->facts, by_address);
    return CL_SUCCESS;
}

static cl_int find_segments(CheckedLaunch *self, const LaunchCommand *command) {
    const SegmentDescription *described = (const void *)(self->description + sizeof self->head);
    size_t own = self->head.segment_count, listed_count;
    Shadow *const *listed = listed_shadows(&listed_count);
    bool traces = self->head.traits & KERNEL_TRAIT_TRACES;
    const LaunchCommand *ancestor = traces ? command->first_ancestor : NULL;
    size_t room = own + (traces ? listed_count : 0) + (ancestor ? ancestor->signature->slot_count + 1 : 0);
    self->facts = calloc(room, sizeof(Facts) + sizeof(Segment));
    if (!self->facts) return lack_of_shadow(room * (sizeof(Facts) + sizeof(Segment)));
    self->segment_count = own;
    self->segments = (Segment *)(self->facts + room);
    for (size_t index = 0; index < own; index++) {
        const SegmentDescription *each = &described[index];
        Facts *facts = &self->facts[index];
        *facts = (Facts){each->kind, self->description + each->text, "", .size = each->size, .planes = each->planes};
        facts->is_constant = each->kind == SEGMENT_KIND_CONSTANT_VARIABLE;
        facts->is_written = each->is_written;
        facts->marks = each->marks;
        facts->element_size = each->element_size;
        if (each->kind == SEGMENT_KIND_BUFFER && !each->is_read && each->argument < PROMISED_SLOTS - 1)
            command->variants->unread_slots |= 1ul << each->argument;
        self->segments[index].unset = (void *)each->shadow_distance;
        if (each->kind == SEGMENT_KIND_BUFFER) TRY(find_buffer(facts, &self->segments[index], command, each->argument));
        if (each->kind == SEGMENT_KIND_LOCAL_ARGUMENT) facts->size = command->local_sizes[each->argument];
        if (each->kind == SEGMENT_KIND_PROGRAM_VARIABLE || each->kind == SEGMENT_KIND_CONSTANT_VARIABLE)
            if (!(facts->shadow = shadow_create(NULL, facts->size, 0, "", true))) return lack_of_shadow(sizeof(Shadow));
    }
    for (size_t index = 0; traces && index < listed_count; index++) add_reachable(self, listed[index]);
    return ancestor ? add_inherited(self, ancestor) : CL_SUCCESS;
}

/* Arguments that overlap race with each other, so each needs the planes of all. */
static uint32_t needed_planes(const CheckedLaunch *self, size_t index) {
    const Facts *facts = &self->facts[index];
    bool is_also_traced = index < self->head.segment_count && facts->shadow && is_reachable(self, facts->shadow);
    uint32_t planes = facts->planes | (is_also_traced ? self->facts[WILD_SEGMENT].planes : 0);
    for (const Facts *other = self->facts; facts->shadow && other < self->facts + self->head.segment_count; other++)
        if (other->shadow == facts->shadow && other->offset < facts->offset + facts->size &&
            facts->offset < other->offset + other->size)
            planes |= other->planes;
    return planes & WRITING_PLANES ? planes : 0;
}

static void note_writer(const CheckedLaunch *self, const Facts *facts) {
    const KernelSignature *signature = self->command->signature;
    __auto_type writer = &facts->shadow->writer;
    *writer = (__typeof__(*writer)){0};
    if (!facts->parameter || !facts->element_size || facts->offset) return;
    *writer = (__typeof__(*writer)){lasting_text(signature->name),
                                    lasting_text(facts->parameter->name),
                                    self->place,
                                    self->command->items,
                                    facts->element_size,
                                    signature->has_loops};
}

static cl_int provide_shadows(CheckedLaunch *self, size_t index) {
    Facts *facts = &self->facts[index];
    Segment *segment = &self->segments[index];
    segment->readable = facts->flags & CL_MEM_WRITE_ONLY && is_check_on(CHECK_BOUNDS) ? 0 : facts->size;
    segment->writable =
        facts->is_constant || (facts->flags & CL_MEM_READ_ONLY && is_check_on(CHECK_BOUNDS)) ? 0 : facts->size;
    if (!facts->shadow) return CL_SUCCESS;
    if (facts->kind == SEGMENT_KIND_BUFFER) segment->skew = (uintptr_t)facts->address % ARENA_ALIGNMENT;
    if (index < self->head.segment_count) TRY(provide_marks(self, index));
    if (self->head.traits & KERNEL_TRAIT_FOLLOWS_UNSET) {
        TRY(shadow_provide_unset(facts->shadow));
        if (self->is_repeated) facts->shadow->set_prefix = 0;
        segment->holds_unset = !shadow_is_set(facts->shadow, facts->offset + facts->size);
        if (segment->holds_unset && facts->is_written) note_writer(self, facts);
        segment->unset = facts->shadow->unset + facts->offset;
        segment->inversion = facts->shadow->inversion ? UINT64_MAX : 0;
        if (facts->is_written) facts->shadow->is_untouched = false;
    }
    shadow_begin_cycle(facts->shadow, self->number / CYCLE_LAUNCHES);
    uint32_t planes = needed_planes(self, index), granule = self->head.global_granule;
    for (int plane = 0; plane < PLANE_COUNT; plane++)
        if (planes >> plane & 1) {
            TRY(shadow_provide_plane(facts->shadow, granule, plane, &segment->planes[plane]));
            segment->planes[plane] = (uint64_t *)segment->planes[plane] + facts->offset / granule;
        }
    return CL_SUCCESS;
}

static cl_int lay_out_stamps(CheckedLaunch *self) {
    const Launch *launch = &self->launch;
    bool grouped = self->head.traits & KERNEL_TRAIT_GROUPED;
    self->phase_shift = self->head.item_shift + bit_length(volume(grouped ? launch->local_size : launch->global_size));
    self->group_shift = LAUNCH_SHIFT - (grouped ? bit_length(volume(launch->group_count)) : 0);
    if (self->group_shift - self->phase_shift >= (grouped ? LEAST_PHASE_BITS : 0) || !is_check_on(CHECK_RACE))
        return CL_SUCCESS;
    const char *texts[] = {"the launch has too many work-items to be checked for races", self->place, NULL};
    journal_tally(&(Entry){.kind = ENTRY_KIND_FAILURE, .count = 1}, 0, 2, texts);
    return CL_OUT_OF_RESOURCES;
}

/* Pixels have no shadow, so a buffer that a kernel may write as an image counts as set. */
static void mark_images_set(const LaunchCommand *command) {
    for (uint32_t index = 0; index < command->signature->parameter_count; index++) {
        const ParameterSignature *parameter = &command->signature->parameters[index];
        cl_mem image = parameter->kind == ARGUMENT_KIND_IMAGE ? command->memory[index] : NULL;
        Shadow *shadow = image && parameter->access != CL_KERNEL_ARG_ACCESS_READ_ONLY ? shadow_of(image) : NULL;
        const cl_mem any = parameter->kind == ARGUMENT_KIND_IMAGE ? command->memory[index] : NULL;
        if (any) host_memory_touch(&(Region){{any->data, 0, 0}, {any->size, 1, 1}}, true);
        if (shadow) shadow_mark_set(shadow, image->data - shadow->data, MIN(image->size, shadow->size));
    }
}

static cl_int prepare(CheckedLaunch *self, const LaunchCommand *command) {
    memcpy(&self->head, self->description, sizeof self->head);
    mark_images_set(command);
    TRY(find_segments(self, command));
    for (size_t index = 0; index < self->segment_count; index++) TRY(provide_shadows(self, index));
    TRY(lay_out_stamps(self));
    if (self->head.releases_shift != self->head.item_shift) {
        bool grouped = self->head.traits & KERNEL_TRAIT_GROUPED;
        uint64_t groups = grouped ? volume(self->launch.group_count) : 1;
        uint64_t items = grouped ? groups * volume(self->launch.local_size) : command->items;
        if (!(self->locks = locks_create(items, groups))) return lack_of_shadow(items);
    }
    /* Groups that wait for each other cannot take turns at one worker. */
    bool may_wait = command->code->info.flags & CODE_FLAG_MAY_WAIT;
    for (cl_uint count = may_wait ? command->command.event.queue->device->compute_units : 1; count; count--) {
        Worker *worker = worker_create(self, self->entry, self->description);
        if (!worker) return lack_of_shadow(command->launch.local_bytes);
        worker->next = self->idle;
        self->idle = worker;
    }
    return CL_SUCCESS;
}

cl_int checked_launch_open(LaunchCommand *command, KernelEntry *entry, void *arena, bool is_repeated) {
    static uint64_t launches;
    CheckedLaunch *self = command->launch.checker = calloc(1, sizeof *self);
    REQUIRE_ALLOCATED(self);
    self->launch = command->launch;
    self->sub_group_size = sub_group_size(command->signature, command->device);
    self->command = command;
    self->entry = entry;
    self->is_repeated = is_repeated;
    self->place = command->command.watch->place;
    self->description = ask_for_description(command->launch, entry, arena);
    checker_lock();
    self->number = ++launches;
    journal_hold();
    cl_int error = prepare(self, command);
    checker_unlock();
    REQUIRE(error == CL_SUCCESS, error, "the checker has no room for this launch of '%s'", command->signature->name);
    return CL_SUCCESS;
}

void checked_launch_close(LaunchCommand *command) {
    CheckedLaunch *self = command->launch.checker;
    if (!self) return;
    checker_lock();
    if (self->tally) self->tally->entry->launches++;
    for (Worker *worker; (worker = self->idle); worker_destroy(worker)) self->idle = worker->next;
    hand_in_marks(self);
    journal_drop();
    for (Facts *facts = self->facts; facts < self->facts + self->segment_count; facts++) {
        if (facts->shadow && facts->shadow->is_open) shadow_mark_set(facts->shadow, 0, facts->shadow->size);
        shadow_drop(facts->shadow);
    }
    checker_unlock();
    locks_destroy(self->locks);
    free(self->facts);
    free(self);
    command->launch.checker = NULL;
}
