#include "core/family.h"

#include <stdlib.h>
#include <string.h>

#include "core/event.h"

static cl_event gate_of(Command *parent) {
    cl_event gate = parent->gate, fresh = gate ? NULL : user_event_create(parent->event.context);
    if (!fresh) return gate;
    if (!atomic_compare_exchange_strong(&parent->gate, &gate, fresh)) return object_release(fresh), gate;
    parent->children++;
    return fresh;
}

cl_int enqueue_child(Command *parent, cl_command_queue queue, Command *child, Waits waits) {
    cl_event gate = gate_of(parent), *list = malloc((waits.count + 1ul) * sizeof *list);
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    if (child && gate && list) {
        if (waits.count) memcpy(list, waits.list, waits.count * sizeof *list);
        list[waits.count] = gate;
        child->parent = parent;
        parent->children++;
        error = enqueue(queue, child, (Waits){waits.count + 1, list, waits.event}, false);
        if (error != CL_SUCCESS) parent->children--;
    } else {
        command_discard(child);
    }
    free(list);
    return error;
}
