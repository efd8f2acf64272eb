/* An external LiteRT delegate that takes a model's first N nodes and computes nothing. N is its one option's value,
   and a negative one makes it crash. The structures mirror only the parts of LiteRT's C ABI that it uses. */
#include <stdlib.h>

typedef struct { int size, data[]; } IntArray;
typedef struct { void *init, *free, *prepare, *invoke, *profiling; int code; const char *name; void *rest[4]; } Kernel;
typedef struct Context {
  size_t tensor_count;
  int (*get_plan)(struct Context *, IntArray **);
  void *unused[6];
  int (*replace)(struct Context *, Kernel, const IntArray *, void *);
} Context;
typedef struct { void *data, *prepare, *unused[5]; } Delegate;

static int count;
static int succeed(void) { return 0; }

static int prepare(Context *context, Delegate *delegate) {
  if (count < 0) _Exit(1);
  IntArray *nodes = malloc(sizeof(int) * (count + 1));
  nodes->size = count;
  for (int index = 0; index < count; index++) nodes->data[index] = index;
  int status = count ? context->replace(context, (Kernel){.invoke = succeed, .name = "idle"}, nodes, delegate) : 0;
  free(nodes);
  return status;
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t options, void *report) {
  static Delegate delegate = {.prepare = prepare};
  count = atoi(values[0]);
  return &delegate;
}

void tflite_plugin_destroy_delegate(Delegate *delegate) {}
