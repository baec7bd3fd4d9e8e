/* A command buffer becomes a CUDA graph, once it has been replayed twice with the same code. Making one takes many
 * times as long as issuing its commands, and a buffer that is changed between its replays would never gain. */
#include <stdlib.h>

#include "core/profile.h"
#include "core/replay.h"
#include "devices/cuda/gpu.h"

typedef struct {
    Attachment *attachment;
    CUgraphExec executable; /* or NULL */
    Counters *counters;
    bool was_refused;
    const LoadedCode *codes[]; /* of the steps, at the last replay */
} Graph;

static const LoadedCode *code_of(const Command *step) {
    return step->work == WORK_LAUNCH ? ((const LaunchCommand *)step)->code : NULL;
}

static Command **borrow(Plan *plan) {
    Command **steps = plan->count ? malloc(plan->count * sizeof *steps) : NULL;
    return steps && plan_borrow(plan, steps) ? steps : (free(steps), NULL);
}

void give_steps_back(Plan *plan, Command **steps) {
    plan_give_back(plan, steps);
    free(steps);
}

Command **borrow_steps(Plan *plan) {
    Command **steps = profile_enabled() ? NULL : borrow(plan); /* the profiler follows commands through their queues */
    for (size_t index = 0; steps && !plan->backend && index < plan->count; index++) {
        const Command *step = steps[index];
        /* CUDA reads pageable memory as it gets the copy, and the steps before have not run by then. */
        bool reads_early =
            step->work == WORK_COPY && kind_of_memory(((CopyCommand *)step)->source.address) == MEMORY_PAGEABLE;
        if (reads_early || needs_host(step)) return give_steps_back(plan, steps), NULL;
    }
    return steps;
}

static CUresult issue_each(Channel *channel, const Plan *plan, Command **steps) {
    for (size_t index = 0; index < plan->count; index++) CUDA_TRY(issue_work(channel, steps[index]));
    return CUDA_SUCCESS;
}

static CUresult capture_in(CUstream stream, Graph *graph, const Plan *plan, Command **steps) {
    if (!graph->counters) CUDA_TRY(take_counters(graph->attachment, stream, &graph->counters));
    CUDA_TRY(CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)));
    CUresult result = issue_each(&(Channel){graph->attachment, stream, .counters = graph->counters}, plan, steps);
    CUgraph captured;
    CUDA_TRY(CUDA(cuStreamEndCapture(stream, &captured)));
    if (!result) result = CUDA(cuGraphInstantiateWithFlags(&graph->executable, captured, 0));
    CUDA(cuGraphDestroy(captured));
    return result;
}

static void capture(Graph *graph, const Plan *plan, Command **steps) {
    CUstream stream = NULL;
    CUresult result = CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)) ?: capture_in(stream, graph, plan, steps);
    if (stream) CUDA(cuStreamDestroy(stream));
    if (result) log_message("%s", cuda_describe(result, "making a graph of a command buffer").text);
    if (result) graph->executable = NULL, graph->was_refused = true;
}

/* CUDA keeps it until its launches have ended. */
static void drop_executable(Graph *graph) {
    if (graph->executable) CUDA(cuGraphExecDestroy(graph->executable));
    graph->executable = NULL;
}

/* The graph for the steps' present code, or NULL. */
static CUgraphExec current_graph(Attachment *attachment, Plan *plan, Command **steps) {
    bool is_same = plan->backend;
    if (!plan->backend) plan->backend = calloc(1, sizeof(Graph) + plan->count * sizeof(LoadedCode *));
    Graph *graph = plan->backend;
    if (!graph) return NULL;
    graph->attachment = attachment;
    for (size_t index = 0; index < plan->count; index++) {
        is_same &= graph->codes[index] == code_of(steps[index]);
        graph->codes[index] = code_of(steps[index]);
    }
    if (!is_same) drop_executable(graph);
    if (is_same && !graph->executable && !graph->was_refused) capture(graph, plan, steps);
    return graph->executable;
}

CUresult issue_steps(Channel *channel, Plan *plan, Command **steps) {
    CUgraphExec graph = current_graph(channel->attachment, plan, steps);
    CUresult result = graph ? CUDA(cuGraphLaunch(graph, channel->handle)) : issue_each(channel, plan, steps);
    if (graph) channel->follows_kernel = false;
    return result;
}

void account_steps(Plan *plan, uint64_t busy) {
    Command **steps = borrow(plan);
    for (size_t index = 0; steps && index < plan->count; index++)
        account_launch(steps[index], busy / plan->count, false);
    if (steps) give_steps_back(plan, steps);
}

void forget_graph(Plan *plan) {
    Graph *graph = plan->backend;
    ENTER_GPU(graph->attachment);
    drop_executable(graph);
    give_counters(graph->attachment, graph->counters);
    free(graph);
}
