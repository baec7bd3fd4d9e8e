/* One thread takes the commands of all of a session's queues, in the order in which they come.
 *
 * While the device is busy, commands gather in the open batch. So a burst of launches takes few submissions, and an
 * enqueueing call only adds to a list.
 */
#include "core/exit.h"
#include "core/thread.h"
#include "devices/vulkan/vulkan.h"

enum {
    BATCHES_AHEAD = 2,    /* that keep the device busy */
    MOST_COMMANDS = 1024, /* in one batch */
    /* Nanoseconds: */
    LONG_BATCH = 1000000, /* of work. A command's end is known only with that of its batch */
    SHORTEST_NAP = 100000,
    LONGEST_NAP = 2000000,
};

/* In `Command.backend`. */
typedef struct {
    uint32_t start, end; /* its timestamps. It has no start if that lies in an earlier batch */
} Ticket;

static _Thread_local bool is_worker;

static Ticket *ticket(Command *command) { return (Ticket *)command->backend; }

static bool prints(const Command *command) {
    return command->work == WORK_LAUNCH && ((const LaunchCommand *)command)->code->info.flags & CODE_FLAG_PRINTS;
}

/* It may fail alone, so nothing is let in behind it. */
static bool needs_host(const Command *command) { return command->work == WORK_HOST || prints(command); }

static void finish(Session *session, Command *command, cl_int status) {
    command_finish(command, status);
    session->ended_commands++;
}

static void fail(Session *session, Command *command, VkResult result) {
    command->was_reported = true;
    finish(session, command, vulkan_failure(command->event.context, result, "a command on the GPU"));
}

/* By `now()`. The device has a clock of its own, so a batch is taken to start as soon as it could. */
static void read_times(Session *session, const Batch *batch, uint64_t *times) {
    const Card *card = session->card;
    uint32_t count = batch->timestamp_count;
    uint64_t start = MAX(batch->submitted_at, session->clock), end = now();
    bool are_known = batch->timestamps && !session->loss &&
                     vk.vkGetQueryPoolResults(session->device, batch->timestamps, 0, count, count * sizeof *times,
                                              times, sizeof *times, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
    uint64_t first = are_known ? times[0] : 0;
    for (uint32_t index = 0; index < count; index++) {
        double passed = are_known ? ((times[index] - first) & card->tick_mask) * card->tick_time
                                  : (double)(end - start) * index / (count - 1);
        times[index] = MAX(start + (uint64_t)MIN(passed, (double)(end - start)), index ? times[index - 1] : 0);
    }
    session->clock = times[count - 1];
}

static void end_batch(Track *track, Batch *batch) {
    Session *session = track->session;
    uint64_t times[MOST_TIMESTAMPS];
    VkResult loss = session->loss;
    if (!loss) read_times(session, batch, times);
    for (Command *next = batch->oldest, *command; (command = next);) {
        next = command->next;
        if (loss) {
            fail(session, command, loss);
            continue;
        }
        uint64_t busy =
            (unsigned __int128)(session->clock - times[0]) * expected_time(command) / MAX(batch->expected_time, 1ul);
        if (command->event.timed) {
            uint64_t *own = command->event.times;
            if (ticket(command)->start) own[TIME_STARTED] = times[ticket(command)->start];
            own[TIME_ENDED] = MAX(times[ticket(command)->end], own[TIME_STARTED]);
            busy = own[TIME_ENDED] - own[TIME_STARTED];
        }
        account_launch(command, MIN(busy, session->clock - times[0]),
                       command->event.timed || batch->command_count == 1);
        finish(session, command, CL_COMPLETE);
    }
}

static VkResult record_work(Track *track, Command *command) {
    const CopyCommand *copy = (CopyCommand *)command;
    if (command->work == WORK_NONE || command->work == WORK_MIGRATE) return VK_SUCCESS;
    order_after_all(track->open);
    if (command->work == WORK_COPY) return record_copy(track, copy->destination, copy->source, copy->size);
    return command->work == WORK_FILL ? record_fill(track, (FillCommand *)command)
                                      : record_launch(track, (LaunchCommand *)command);
}

static VkResult add_to_batch(Track *track, Command *command) {
    uint64_t expected = expected_time(command);
    Batch *batch = track->open;
    if (batch && batch->command_count &&
        (batch->expected_time + expected > LONG_BATCH || batch->command_count == MOST_COMMANDS))
        track_submit(track);
    VULKAN_TRY(track_make_room(track, 0));
    uint64_t first_batch = track->submitted;
    bool is_timed = command->event.timed;
    uint32_t start = is_timed ? add_timestamp(track->open) : 0;
    uint64_t recorded_at = is_timed ? now() : 0;
    VULKAN_TRY(record_work(track, command));
    VULKAN_TRY(track_make_room(track, 0));
    batch = track->open;
    if (is_timed) *ticket(command) = (Ticket){track->submitted == first_batch ? start : 0, add_timestamp(batch)};
    if (is_timed && !ticket(command)->start)
        command->event.times[TIME_STARTED] = MAX(recorded_at, track->session->clock);
    command->next = NULL;
    *(batch->oldest ? &batch->newest->next : &batch->oldest) = command;
    batch->newest = command;
    batch->command_count++, batch->expected_time += expected;
    return VK_SUCCESS;
}

static VkResult launch_and_print(Session *session, LaunchCommand *launch, bool *has_trapped) {
    Track *track = &session->main;
    if (!session->print_buffer)
        VULKAN_TRY(take_memory(session, true, PRINT_BUFFER_BYTES, (void **)&session->print_buffer));
    *session->print_buffer = (PrintBuffer){.capacity = PRINT_BUFFER_BYTES - sizeof(PrintBuffer)};
    uint64_t start = now();
    VkResult result = track_make_room(track, 0) ?: record_work(track, &launch->command);
    VULKAN_TRY(track_drain(track) ?: result);
    account_launch(&launch->command, now() - start, true);
    print_records(session->print_buffer);
    *has_trapped = session->print_buffer->has_trapped;
    return VK_SUCCESS;
}

static void run_on_host(Session *session, Command *command) {
    bool has_trapped = false;
    VkResult result = track_drain(&session->main);
    command_start(command);
    if (!result && prints(command)) result = launch_and_print(session, (LaunchCommand *)command, &has_trapped);
    if (result) return fail(session, command, result);
    if (has_trapped) return finish(session, command, refuse(CL_OUT_OF_RESOURCES, "a kernel has trapped"));
    finish(session, command, command->work == WORK_HOST ? command->call(command) : CL_COMPLETE);
}

static void take(Session *session, Command *command) {
    Track *track = &session->main;
    bool is_idle = !track->open && track->ended == track->submitted;
    if (needs_host(command)) return run_on_host(session, command);
    if (is_idle && command->work == WORK_NONE && !session->loss) return finish(session, command, CL_COMPLETE);
    VkResult result = add_to_batch(track, command);
    if (result) track_drain(track), fail(session, command, result);
}

/* Sleeps for them if there is nothing else to do. NULL then means that the session is abandoned. */
static Command *fetch_commands(Session *session, bool may_sleep) {
    pthread_mutex_lock(&session->lock);
    while (may_sleep && !session->oldest && !session->is_abandoned) {
        uint32_t alarm = session->alarm;
        session->is_asleep = true;
        pthread_mutex_unlock(&session->lock);
        futex_wait(&session->alarm, alarm, 0);
        pthread_mutex_lock(&session->lock);
    }
    Command *commands = session->oldest;
    session->oldest = NULL;
    pthread_mutex_unlock(&session->lock);
    return commands;
}

/* It takes no more commands once the exit waits for it at the stage. */
static void work_until_idle(Session *session, Command *commands, ExitStage stage) {
    Track *track = &session->main;
    for (uint64_t nap = SHORTEST_NAP; commands || track->ended < track->submitted || track->open;) {
        nap = commands ? SHORTEST_NAP : MIN(2 * nap, (uint64_t)LONGEST_NAP);
        for (Command *command; (command = commands); take(session, command)) commands = command->next;
        if (track->submitted - track->ended < BATCHES_AHEAD) track_submit(track);
        if (track->ended < track->submitted) track_await(track, nap);
        commands = exit_has_reached(stage) ? NULL : fetch_commands(session, false);
    }
}

static void serve(Session *session, Command *commands) {
    for (ExitStage stage = EXIT_BEGUN; stage < EXIT_STAGES; stage++)
        if (exit_enter(stage)) return work_until_idle(session, commands, stage), exit_leave(stage);
    for (Command *command; (command = commands);) {
        commands = command->next;
        finish(session, command, refuse(CL_OUT_OF_RESOURCES, "the process is ending"));
    }
}

static void *work(void *argument) {
    HIDE_FROM_SANITISER();
    Session *session = argument;
    is_worker = true;
    for (Command *commands; (commands = fetch_commands(session, true));) serve(session, commands);
    if (exit_enter(EXIT_BEGUN)) session_free(session), exit_leave(EXIT_BEGUN);
    return NULL;
}

bool worker_start(Session *session) {
    session->main.has_ended = end_batch;
    return thread_start("cruller-vulkan", work, session);
}

/* With the lock. */
static void wake(Session *session) {
    if (!session->is_asleep) return;
    session->is_asleep = false;
    session->alarm++;
    futex_wake(&session->alarm, 1);
}

void worker_submit(Command *command) {
    Session *session = session_of(command->event.context);
    if (session->card->generation != process_generation())
        return command_finish(command, refuse(CL_OUT_OF_RESOURCES, "a forked child cannot use its parent's Vulkan"));
    command->next = NULL;
    pthread_mutex_lock(&session->lock);
    *(session->oldest ? &session->newest->next : &session->oldest) = command;
    session->newest = command;
    session->given_commands++;
    if (!needs_host(command)) command_issued(command);
    wake(session);
    pthread_mutex_unlock(&session->lock);
}

void worker_await_all(Session *session) {
    pthread_mutex_lock(&session->lock);
    uint64_t given = session->given_commands;
    pthread_mutex_unlock(&session->lock);
    while (!is_worker && session->ended_commands < given) futex_wait(&(uint32_t){0}, 0, LONGEST_NAP);
}

void worker_abandon(Session *session) {
    pthread_mutex_lock(&session->lock);
    session->is_abandoned = true;
    wake(session);
    pthread_mutex_unlock(&session->lock);
}
