#include "core/context.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Errand errand;
    cl_context context; /* held, so that its destructor callbacks come after this one */
    char message[];
} Notice;

static void deliver(Errand *errand) {
    Notice *notice = (Notice *)errand;
    cl_context context = notice->context;
    context->notice(notice->message, NULL, 0, context->notice_data);
    callback_returned(&context->callbacks);
    object_drop(context);
    free(notice);
}

void context_post_notice(cl_context context, const char *message) {
    Notice *notice = context->notice ? malloc(sizeof *notice + strlen(message) + 1) : NULL;
    if (!notice) return;
    *notice = (Notice){{.run = deliver}, object_hold(context)};
    strcpy(notice->message, message);
    callback_expected(&context->callbacks);
    callback_post(&context->callbacks, &notice->errand);
}
