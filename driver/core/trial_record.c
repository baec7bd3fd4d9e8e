#include "core/trial_record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/errands.h"
#include "core/profile.h"

typedef struct {
    Errand errand;
    Fetch name; /* of the hot variant */
    TrialRecord record;
} Writing;

static Errands writer = {.name = "cruller-trials"};

bool trial_record_read(const KernelVariant *hot, TrialRecord *record) {
    Fetch name = fetch_begin(hot, URGENCY_CACHE_ONLY);
    bool is_found =
        compiler_read_trials(name.program, name.name, &name.variant, name.arguments, record, sizeof *record);
    fetch_end(&name);
    return is_found && standings_are_sound(&record->standings) && !record->earlier.variant.schedule[SCHEDULE_BYTES - 1];
}

static void discard(Writing *writing) {
    fetch_end(&writing->name);
    free(writing);
}

static void write_out(Errand *errand) {
    Writing *writing = (Writing *)errand;
    const Fetch *name = &writing->name;
    compiler_write_trials(name->program, name->name, &name->variant, name->arguments,
                          (Bytes){&writing->record, sizeof writing->record});
    discard(writing);
}

void trial_record_write(const Trial *trial) {
    Writing *writing = malloc(sizeof *writing);
    if (!writing) return;
    *writing = (Writing){{.run = write_out}, fetch_begin(trial->hot, URGENCY_CACHE_ONLY), trial->record};
    if (!errands_add(&writer, &writing->errand)) discard(writing);
}

void trial_report(const Trial *trial) {
    const Standings *standings = &trial->record.standings;
    const char *own = trial->hot->schedules;
    for (uint32_t index = 0; profile_enabled() && index < standings->count; index++) {
        const Entrant *entrant = &standings->entrants[index];
        if (!entrant->relative_time) continue;
        const char *schedule = index == FIRST_CHOICE ? own : entrant->schedule;
        char name[MAX_SPAN_NAME + 1];
        snprintf(name, sizeof name, "%.*s\n%s", (int)MIN(strcspn(schedule, "\n"), (size_t)SCHEDULE_BYTES), schedule,
                 trial->hot->kernel->signature->name);
        uint64_t flags = (index == FIRST_CHOICE) * ENTRANT_FLAG_FIRST_CHOICE |
                         entrant->is_earlier_code * ENTRANT_FLAG_EARLIER_CODE |
                         (index == standings->champion) * ENTRANT_FLAG_CHAMPION;
        profile_entrant(trial, name, (uint64_t[]){entrant->relative_time, entrant->pairs, flags});
    }
}
