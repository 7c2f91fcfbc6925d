#include "report/facts/machine.h"

#include <assert.h>
#include <dirent.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "reader/record.h"
#include "report/symbols/sysroot.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define ROOT_USER_NAMESPACE 0xeffffffd

enum {
	CAPABILITY_SETUID = 7,
	CAPABILITY_IPC_LOCK = 14,
	CAPABILITY_SYS_ADMIN = 21,
	CAPABILITY_SYSLOG = 34,
	CAPABILITY_PERFMON = 38,
};

/* A file of the system, read line by line. One that cannot be opened has no lines. */
struct lines {
	FILE *file;
	char *line;
	size_t capacity;
};

const char *machine_path(const struct machine *machine, const char *path, struct arena *arena)
{
	return arena_format(arena, "%s%s", machine->system ?: "", path);
}

static struct lines lines_open(const struct machine *machine, const char *path, struct arena *arena)
{
	struct error ignored;
	int descriptor = open_regular_file(machine_path(machine, path, arena), &ignored);

	return (struct lines){ .file = descriptor < 0 ? NULL
						      : alloc_checked(fdopen(descriptor, "r")) };
}

static void lines_close(struct lines *lines)
{
	if (lines->file)
		fclose(lines->file);
	free(lines->line);
}

static char *lines_next(struct lines *lines)
{
	if (!lines->file || getline(&lines->line, &lines->capacity, lines->file) < 0)
		return NULL;
	lines->line[strcspn(lines->line, "\r\n")] = '\0';
	return lines->line;
}

/* The value on the first line that starts with `key`, as in "key : value". */
static const char *read_value(const struct machine *machine, const char *path, const char *key,
			      struct arena *arena)
{
	CLEANUP(lines_close) struct lines lines = lines_open(machine, path, arena);

	for (const char *line; (line = lines_next(&lines));) {
		if (string_starts_with(line, key)) {
			line += strlen(key);
			return arena_string(arena, line + strspn(line, " \t:"));
		}
	}
	return NULL;
}

static struct setting parse_setting(const char *text, int base)
{
	char *end = NULL;
	int64_t value = text ? strtoll(text, &end, base) : 0;

	return (struct setting){ end != text, value };
}

static struct setting read_setting(const struct machine *machine, const char *path,
				   struct arena *arena)
{
	return parse_setting(read_value(machine, path, "", arena), 0);
}

/* The link reads "pid:[4026531836]". */
static struct setting read_namespace(const struct machine *machine, const char *path,
				     struct arena *arena)
{
	char target[64] = "";

	if (readlink(machine_path(machine, path, arena), target, sizeof(target) - 1) < 0)
		return (struct setting){ 0 };
	return parse_setting(target + strcspn(target, "0123456789"), 10);
}

/* If there are several numbered PMUs and the event names none, the first one is used. */
static const char *pmu_name(const struct tracer_ops *tracer, const char *typed, struct arena *arena)
{
	if (!tracer->pmu_is_numbered)
		return tracer->pmu;
	return typed && !string_equals(typed, tracer->pmu)
		       ? typed
		       : arena_format(arena, "%s_0", tracer->pmu);
}

static struct trace_pmu read_pmu(const struct machine *machine, const struct tracer_ops *tracer,
				 const char *typed, struct arena *arena)
{
	struct trace_pmu pmu = { pmu_name(tracer, typed, arena), .tracer = tracer };
	const char *directory = arena_format(arena, PMU_DIRECTORY "/%s", pmu.name);

	pmu.type = read_setting(machine, arena_format(arena, "%s/type", directory), arena);
	pmu.present = pmu.type.known;
	pmu.ranges =
		read_setting(machine, arena_format(arena, "%s/nr_addr_filters", directory), arena);
	/* A PMU that takes no filters lacks that file. */
	pmu.ranges.known = pmu.present;
	pmu.comparators =
		read_setting(machine, arena_format(arena, "%s/cpu0/nr_addr_cmp", directory), arena);
	pmu.min_interval = read_setting(
		machine, arena_format(arena, "%s/caps/min_interval", directory), arena);
	return pmu;
}

/* The first that is present, or else the one that this architecture should have. */
static const struct tracer_ops *find_tracer(const struct machine *machine, struct arena *arena)
{
	const struct tracer_ops *expected = NULL;

	tracers_for_each(tracer) {
		const char *key = tracer->driver.requires.cpuinfo_key;

		if (!tracer->pmu)
			continue;
		if (read_pmu(machine, tracer, NULL, arena).present)
			return tracer;
		if (!expected || (key && read_value(machine, "/proc/cpuinfo", key, arena)))
			expected = tracer;
	}
	assert(expected);
	return expected;
}

void machine_gather(struct machine *machine, const char *system, const struct tracer_ops *tracer,
		    const char *name, struct arena *arena)
{
	struct utsname names;

	*machine = (struct machine){ .system = system };
	machine->kernel = read_value(machine, "/proc/sys/kernel/osrelease", "", arena);
	if (!machine->kernel && !system && uname(&names) == 0)
		machine->kernel = arena_string(arena, names.release);
	machine->cpu_vendor = read_value(machine, "/proc/cpuinfo", "vendor_id", arena);
	machine->virtual = strstr(read_value(machine, "/proc/cpuinfo", "flags", arena) ?: "",
				  " hypervisor");
	machine->pmu = read_pmu(machine, tracer ?: find_tracer(machine, arena), name, arena);
	machine->paranoid = read_setting(machine, "/proc/sys/kernel/perf_event_paranoid", arena);
	machine->kptr_restrict = read_setting(machine, "/proc/sys/kernel/kptr_restrict", arena);
	machine->capabilities =
		parse_setting(read_value(machine, "/proc/self/status", "CapEff", arena), 16);
	machine->pid_namespace = read_namespace(machine, "/proc/self/ns/pid", arena);
	machine->user_namespace = read_namespace(machine, "/proc/self/ns/user", arena);
}

const char *machine_pmu_file(const struct machine *machine, const char *folder, const char *name,
			     struct arena *arena)
{
	return read_value(
		machine,
		arena_format(arena, PMU_DIRECTORY "/%s/%s/%s", machine->pmu.name, folder, name), "",
		arena);
}

const char *machine_pmu_list(const struct machine *machine, const char *folder, struct arena *arena)
{
	const char *path = arena_format(arena, PMU_DIRECTORY "/%s/%s", machine->pmu.name, folder);
	CLEANUP(text_deinit) struct text names = { 0 };
	struct dirent **entries;
	int count = scandir(machine_path(machine, path, arena), &entries, NULL, alphasort);

	if (count < 0)
		return NULL;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.') {
			text_separate(&names, ",");
			text_append(&names, entries[i]->d_name);
		}
		free(entries[i]);
	}
	free(entries);
	return arena_string(arena, text_string(&names));
}

bool machine_in_user_namespace(const struct machine *machine)
{
	return machine->user_namespace.known &&
	       machine->user_namespace.value != ROOT_USER_NAMESPACE;
}

static bool is_capable(const struct machine *machine, unsigned int capability)
{
	return !machine_in_user_namespace(machine) &&
	       (uint64_t)machine->capabilities.value & BIT(capability);
}

bool machine_runs_as_root(const struct machine *machine)
{
	return (uint64_t)machine->capabilities.value & BIT(CAPABILITY_SETUID);
}

bool machine_grants_admin(const struct machine *machine)
{
	return is_capable(machine, CAPABILITY_SYS_ADMIN);
}

bool machine_grants_perfmon(const struct machine *machine)
{
	return is_capable(machine, CAPABILITY_PERFMON) || machine_grants_admin(machine);
}

bool machine_may_trace_kernel(const struct machine *machine)
{
	return machine_grants_perfmon(machine) || machine->paranoid.value <= 1;
}

bool machine_grants_kernel_addresses(const struct machine *machine)
{
	if (machine->kptr_restrict.value >= 2)
		return false;
	return is_capable(machine, CAPABILITY_SYSLOG) ||
	       (machine->kptr_restrict.value == 0 && machine->paranoid.value <= 1);
}

bool machine_locks_any_memory(const struct machine *machine)
{
	return is_capable(machine, CAPABILITY_IPC_LOCK) || machine->paranoid.value < 0;
}

uint64_t machine_lock_allowance(const struct machine *machine, struct arena *arena)
{
	return (uint64_t)read_setting(machine, "/proc/sys/kernel/perf_event_mlock_kb", arena)
		       .value *
	       KIB;
}

bool machine_in_pid_namespace(const struct machine *machine)
{
	return machine->pid_namespace.known && machine->pid_namespace.value != ROOT_PID_NAMESPACE;
}

/* mountinfo writes a space in a path as \040. */
static void unescape(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
}

static bool is_under(const char *path, const char *point)
{
	return string_equals(point, "/") ||
	       (string_starts_with(path, point) && strchr("/", path[strlen(point)]));
}

/* ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS. The deepest, latest mount wins. */
struct mount machine_mount(const struct machine *machine, const char *path, struct arena *arena)
{
	CLEANUP(lines_close)
	struct lines lines = lines_open(machine, "/proc/self/mountinfo", arena);
	struct mount best = { 0 };
	size_t depth = 0;

	for (char *line; (line = lines_next(&lines));) {
		const char *type = strstr(line, " - ");
		char *fields[5];

		array_for_each(field, fields)
			*field = strsep(&line, " ");

		char *device = fields[2], *point = fields[4];

		if (!type || !point)
			continue;
		unescape(point);
		if (is_under(path, point) && strlen(point) >= depth) {
			unsigned long major = strtoul(device, &device, 10);
			unsigned long minor = strtoul(device + (*device == ':'), NULL, 10);

			type += strlen(" - ");
			best.type = arena_copy(arena, type, strcspn(type, " "));
			best.device = makedev((unsigned int)major, (unsigned int)minor);
			depth = strlen(point);
		}
	}
	return best;
}

const char *machine_filesystem(const struct machine *machine, const char *path, struct arena *arena)
{
	const char *type = machine_mount(machine, path, arena).type;
	struct statfs status;

	/*
	 * The list of mounts can mislead in a chroot, or where one mount hides another, so ask the
	 * file.
	 */
	if (machine->system || statfs(path, &status) != 0)
		return type;
	if (status.f_type == OVERLAYFS_SUPER_MAGIC)
		return FILESYSTEM_OVERLAY;
	return string_equals(type, FILESYSTEM_OVERLAY) ? NULL : type;
}
