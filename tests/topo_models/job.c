#include "tests/topo_models/job.h"

#include <string.h>

Job *job_try(const char *topology, const char *keys, GError **error)
{
    g_autoptr(RondoNotes) notes = rondo_notes_new();
    g_autoptr(RondoMachine) machine = machine_try(topology, keys, notes, error);
    RondoGroups *groups = machine ? rondo_groups_new(machine, notes, error) : NULL;
    if (groups == NULL)
        return NULL;
    const RondoGroup *group = groups->groups->pdata[0];
    Job *job = g_new(Job, 1);
    *job = (Job){ g_steal_pointer(&machine),
                  groups,
                  group,
                  rondo_group_domain(group, 0),
                  notes_text(notes->assumed),
                  notes_text(notes->warnings) };
    return job;
}

Job *job_from(const char *topology, const char *keys)
{
    g_autoptr(GError) error = NULL;
    Job *job = job_try(topology, keys, &error);
    assert_no_error(error, "%s %s", topology ? topology : "", keys);
    return job;
}

void job_free(Job *job)
{
    rondo_groups_free(job->groups);
    rondo_machine_free(job->machine);
    g_free(job->assumed);
    g_free(job->warnings);
    g_free(job);
}

const RondoDevice *job_gpu(const Job *job, int number)
{
    int index = rondo_node_find(job->machine->node, RONDO_DEVICE_GPU, number);
    assert_true(index >= 0);
    return rondo_node_at(job->machine->node, index);
}

const char *job_setting(const Job *job, const char *key)
{
    const RondoSetting *setting = rondo_settings_get(job->machine->settings, key);
    return setting ? setting->value : "";
}

char *job_port_names(const Job *job)
{
    GString *names = g_string_new(NULL);
    for (int port = 0; port < job->domain->ports; port++)
        g_string_append_printf(
            names, "%s%s", port > 0 ? " " : "",
            rondo_domain_device(job->domain, rondo_domain_port(job->domain, port))->name);
    return g_string_free(names, FALSE);
}

const RondoPath *job_path(const Job *job, int rank, const char *to)
{
    const RondoDomain *domain = job->domain;
    int number = (int)g_ascii_strtoll(to + strlen("gpu"), NULL, 10);
    if (g_str_has_prefix(to, "gpu"))
        return rondo_domain_path(domain, domain->gpu_of[rank], domain->gpu_of[number]);
    int port = 0;
    while (port < domain->ports &&
           rondo_domain_device(domain, rondo_domain_port(domain, port))->number != number)
        port++;
    assert_in_range(port, 0, domain->ports - 1);
    return rondo_domain_path(domain, domain->gpu_of[rank], rondo_domain_port(domain, port));
}
