#pragma once

/* Every entry point, in the order that loaders expect. */
extern void *const dispatch_table[];
