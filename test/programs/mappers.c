// User-defined mappers.
#include "cases.h"

typedef struct {
  int length;
  int *data;
} Row;
typedef struct {
  int length;
  Row *rows;
} Table;
typedef struct {
  int ignored[100];
  int kept;
} Partial;
typedef struct {
  int in, out, scratch;
} Gauge;

#pragma omp declare mapper(Row row) map(row, row.data[0 : row.length])
#pragma omp declare mapper(Table table) map(table, table.rows[0 : table.length])
#pragma omp declare mapper(only_kept : Partial partial) map(partial.kept)
#pragma omp declare mapper(Gauge gauge) map(to : gauge.in) map(from : gauge.out)                   \
    map(alloc : gauge.scratch)

CASE(an_array_is_unmapped_after_each_kind_of_construct) {
  int data[2] = {0};
  Row storage[2] = {{1, data}, {1, data + 1}};
  Row *rows = storage;
  const int last = omp_get_num_devices() - 1;
#pragma omp target map(tofrom : rows[0 : 2])
  ++rows[1].data[0];
#pragma omp target data device(last / 2) map(tofrom : rows[0 : 2])
  EXPECT(omp_target_is_present(data + 1, last / 2));
#pragma omp target enter data device(last) map(to : rows[0 : 2])
#pragma omp target exit data device(last) map(from : rows[0 : 2])
  for (int device = 0; device <= last; ++device)
    EXPECT(!omp_target_is_present(rows, device) && !omp_target_is_present(data, device));
  EXPECT(data[1] == 1);
}

CASE(nested_mappers_copy_deeply_both_ways) {
  enum { kTables = 20000, kRows = 4 * kTables };
  Table *tables = malloc(kTables * sizeof *tables);
  Row *rows = malloc(kRows * sizeof *rows);
  int (*data)[2] = calloc(kRows, sizeof *data);
  for (size_t i = 0; i < kTables; ++i)
    tables[i] = (Table){4, rows + 4 * i};
  for (int i = 0; i < kRows; ++i)
    rows[i] = (Row){2, data[i]}, data[i][0] = i;
#pragma omp target map(tofrom : tables[0 : kTables])
  for (int i = 0; i < kRows; ++i) {
    int *pair = tables[i / 4].rows[i % 4].data;
    pair[1] = pair[0] + 1;
  }
  for (size_t i = 0; i < kRows; ++i) {
    EXPECT(tables[i / 4].rows == rows + i / 4 * 4 && rows[i].data == data[i]);
    EXPECT(data[i][1] == (int)i + 1);
    EXPECT(!omp_target_is_present(data[i], 0) && !omp_target_is_present(rows + i, 0));
  }
  EXPECT(!omp_target_is_present(tables, 0));
}

// Each use puts a type with a mapper of its own around `inner`.
#define PRAGMA(text) _Pragma(#text)
#define NEST(inner, outer)                                                                         \
  typedef struct {                                                                                 \
    typeof(inner) *next;                                                                           \
    int unused;                                                                                    \
  }(outer);                                                                                        \
  PRAGMA(omp declare mapper(outer link) map(link, link.next [0:1]))
#define NEST_4(in, out) NEST(in, out##A) NEST(out##A, out##B) NEST(out##B, out##C) NEST(out##C, out)
#define NEST_16(in, out)                                                                           \
  NEST_4(in, out##D) NEST_4(out##D, out##E) NEST_4(out##E, out##F) NEST_4(out##F, out)
NEST_16(Row, Deep)
NEST_16(Deep, Deeper)

CASE(mappers_nest_32_deep) {
  int data = 1;
  Row row = {1, &data};
  void *links[32][2] = {{0}};
  for (int i = 0; i < 32; ++i)
    links[i][0] = i == 31 ? (void *)&row : (void *)links[i + 1];
  Deeper *first = (Deeper *)links;
  const uintptr_t host_row = (uintptr_t)&row;
#pragma omp target map(tofrom : first[0 : 1])
  {
    void *link = first;
    for (int i = 0; i < 32; ++i)
      link = *(void **)link;
    *((Row *)link)->data += (uintptr_t)link != host_row;
  }
  EXPECT(data == 2 && row.data == &data && !omp_target_is_present(&data, 0));
}

CASE(each_member_of_each_element_moves_its_own_way) {
  Gauge gauges[3] = {{1, 0, 7}, {2, 0, 7}, {3, 0, 7}};
#pragma omp target map(tofrom : gauges[0 : 3])
  for (int i = 0; i < 3; ++i)
    gauges[i] = (Gauge){-1, gauges[i].in * 10, -1};
  for (int i = 0; i < 3; ++i)
    EXPECT(gauges[i].in == i + 1 && gauges[i].out == 10 * (i + 1) && gauges[i].scratch == 7);
}

CASE(rows_may_share_their_data) {
  int data = 0;
  Row rows[3] = {{1, &data}, {1, &data}, {0, NULL}};
#pragma omp target map(tofrom : rows[0 : 3])
  *rows[1].data = ++*rows[0].data + (rows[2].data == NULL);
  EXPECT(data == 2 && !omp_target_is_present(&data, 0));
}

CASE(modifiers_reach_what_the_mapper_maps) {
  int data = 1;
  Row row = {1, &data};
#pragma omp target enter data map(to : row)
#pragma omp target enter data map(to : row)
  data = 2;
#pragma omp target map(always, tofrom : row)
  *row.data *= 10;
  EXPECT(data == 20 && row.data == &data);
  data = 3;
#pragma omp target update to(row)
#pragma omp target map(present, alloc : row)
  *row.data *= 10;
#pragma omp target update from(row)
  EXPECT(data == 30 && row.data == &data);
#pragma omp target exit data map(delete : row)
  EXPECT(!omp_target_is_present(&row, 0) && !omp_target_is_present(&data, 0));
}

CASE(a_mapper_may_map_only_a_part) {
  Partial partial = {.kept = 1};
#pragma omp target map(mapper(only_kept), tofrom : partial)
  ++partial.kept;
  EXPECT(partial.kept == 2);
}

typedef struct Node {
  int value;
  struct Node *next, *other;
} Node;
#pragma omp declare mapper(Node node) map(node, node.next[0 : 1], node.other[0 : 1])

CASE(a_mapper_follows_a_list_of_its_own_type) {
  skip_without_compiler_plugin();
  enum { kNodes = 2000 };
  static Node nodes[2 * kNodes];
  for (int i = 0; i < kNodes - 1; ++i)
    nodes[i + i].next = &nodes[i + i + 2];
  Node *head = nodes;
  Node *const last = &nodes[2 * kNodes - 2];
#pragma omp target data map(to : head[0 : 1])
  {
#pragma omp target
    for (Node *node = head; node->next; node = node->next)
      node->next->value = node->value + 1;
    EXPECT(last->value == 0);
#pragma omp target update from(head[0 : 1])
  }
  EXPECT(last->value == kNodes - 1 && last[-2].next == last && !omp_target_is_present(last, 0));
}

CASE(a_mapper_goes_round_a_ring_once) {
  skip_without_compiler_plugin();
  Node nodes[6];
  for (int i = 0; i < 6; i += 2)
    nodes[i] = (Node){0, &nodes[(i + 2) % 6], &nodes[(i + 4) % 6]};
  Node *head = nodes;
  int is_closed = 0;
#pragma omp target map(tofrom : head[0 : 1], is_closed)
  {
    is_closed = head->next->next->next == head && head->other->other == head->next;
    head->next->next->value = 7;
  }
  EXPECT(is_closed && nodes[4].value == 7 && nodes[4].next == head);
  EXPECT(!omp_target_is_present(head, 0) && !omp_target_is_present(&nodes[4], 0));
}
