// usage: PROGRAM PLUGIN. Linked with one kept object.
int run_kept_object(const char *plugin_name);

int main(int argc, char **argv) { return run_kept_object(argc > 1 ? argv[1] : "host"); }
