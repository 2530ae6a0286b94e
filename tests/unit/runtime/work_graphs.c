/* The C calls of work graphs. tests/cli/results/test_work_graphs.py has the graphs' results. */
#include "support/compute.h"

TEST(a_graph_runs_again_after_wrong_calls)
{
    rf_error error;
    rf_device *device;
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "ref"), &device, &error), error);
    rf_shader *shader = test_load_shader("shaders/graphs/faults.dxil");
    const rf_shader *libraries[] = {shader, shader};
    rf_graph *graph;
    CHECK_FAILS(rf_graph_create(device, RF_DESC(rf_graph_desc, .entry = "tree"), &graph, &error), error,
                RF_ERR_ARGUMENT, "needs a library");
    CHECK_FAILS(rf_graph_create(device, RF_DESC(rf_graph_desc, 1, libraries, "bush"), &graph, &error), error,
                RF_ERR_ARGUMENT, "no library has a node 'bush'");
    CHECK_FAILS(rf_graph_create(device, RF_DESC(rf_graph_desc, 2, libraries, "tree"), &graph, &error), error,
                RF_ERR_ARGUMENT, "several libraries");
    CHECK_OK(rf_graph_create(device, RF_DESC(rf_graph_desc, 1, libraries, "tree"), &graph, &error), error);
    assert_int_equal(rf_graph_record_size(graph), 4);

    rf_resource *out;
    rf_bindings *bindings;
    CHECK_OK(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = 4), &out, &error), error);
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    const uint32_t depths[] = {3, 1};
    const rf_graph_dispatch_desc *run = RF_DESC(rf_graph_dispatch_desc, 2, depths, bindings);
    CHECK_FAILS(rf_dispatch_graph(graph, run, &error), error, RF_ERR_ARGUMENT, "nothing is bound to u0");
    CHECK_OK(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = out), &error), error);
    CHECK_FAILS(rf_dispatch_graph(graph, RF_DESC(rf_graph_dispatch_desc, 2, NULL, bindings), &error), error,
                RF_ERR_ARGUMENT, "takes records of 4 bytes");
    CHECK_OK(rf_dispatch_graph(graph, RF_DESC(rf_graph_dispatch_desc, 0, NULL, bindings), &error), error);
    CHECK_OK(rf_dispatch_graph(graph, run, &error), error);
    uint32_t visits;
    CHECK_OK(rf_resource_read(out, 0, &visits, sizeof visits, &error), error);
    assert_int_equal(visits, 15 + 3);

    rf_graph_destroy(graph);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(out);
    rf_shader_destroy(shader);
    rf_device_close(device);
}
