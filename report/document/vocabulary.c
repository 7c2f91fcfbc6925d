#include "report/document/vocabulary.h"

#include <strings.h>

#include "reader/base/text.h"
#include "reader/record.h"
#include "report/facts/workload.h"

static const char words[] =
	/* Filters, PMUs and their terms. */
	"filter start stop tracestop intel pt bts cs etm ete spe arm armv pmuv cpu core atom "
	"uncore "
	"software tracepoint breakpoint kprobe uprobe msr power pmu autofdo tmc etr etf etb trbe "
	"config branch "
	"tsc mtc cyc thresh psb period noretcomp notnt ptw fup on pwr evt event aux sample size "
	"action paused pause resume output timestamp contextid cycacc retstack freq umask name "
	/* Events, and the modifiers that go with them. */
	"cycles instructions branches misses cache references bus ref clock task dummy page faults "
	"major minor context switches migrations stalled frontend backend loads stores load store "
	"dcache icache llc dtlb itlb mem sched switch wakeup waking kmem kmalloc kfree syscalls "
	"raw "
	"sys enter exit irq probe bpf hg uh uk ku pp ppp upp uppp uhpp uhppp ppph uhppph upph "
	"uppph "
	"uhh uhpph up hgu uhg "
	"cpus all user inherit per thread no samples buildid delay count mmap pages tid uid cgroup "
	"control synth overwrite group app addr include duration call graph dwarf fp lbr itrace "
	"uncore cstate pkg imc cbox arb exclude process "
	"strip decode min latency jitter ts pa pct enable inv namespaces cgroups events stat "
	"script sink discard simd float mask src "
	/* Kernel releases. */
	"linux amd aarch arm ppc le riscv generic lowlatency cloud rt rc deb el fc uek lts arch "
	"default aws azure gcp gke oracle microsoft standard wsl android linuxkit amzn oem bpo "
	"unreleased dirty next git perf simpleperf "
	"clk unhalted inst retired any br near taken ibs op fetch apple "
	/* Filesystems. */
	"overlay ext xfs btrfs tmpfs zfs nfs fuse squashfs erofs virtiofs rootfs "
	/* Processors. */
	"genuineintel authenticamd xeon gold silver platinum bronze celeron pentium ultra gen th "
	"tm "
	"epyc ryzen processor ghz qemu virtual version kvm common ibm "
	/* The words of our own advice, and names too common to be told apart from them. */
	"proc kernel kallsyms text kcore vdso paranoid kptr restrict maps pid self devices source "
	"caps "
	"dev null coresight record report diff inject archive enable snapshot ptinspect host guest "
	"container localhost trace data file the ";

/*
 * Names that a rule reads, or that any Linux system has. No name here reveals what the user runs.
 */
static const char *const names[] = {
	/* clang-format off */
	"usr", "bin", "sbin", "lib", "lib32", "lib64", "libexec", "local", "opt", "home", "tmp", "var",
	"run", "mnt", "dev", "system", "vendor", "apex", "modules", "x86_64-linux-gnu",
	"aarch64-linux-gnu", "overlay2", "merged", "docker", "kubepods", "user", "init",
	"anon", "anon_hugepage", "zero", "ashmem", "heap", "stack", "vdso", "vsyscall", "vvar",
	"vectors", "sigpage", "uprobes", "kernel", "guest", "unknown", "vmlinux", "_text", "_stext",
	"perf", "perf-exec", "perf.data", "simpleperf", "swapper", "kthreadd", "CPU", "KVM", "fc_vcpu",
	"su", "TCG", "kvm", "qemu-kvm", "vcpu", "crosvm_vcpu", "kvm-vcpu", "ld-linux", "ld", "x86",
	"aarch64",
	/* clang-format on */
};

/* The longer of two that begin alike comes first. */
static const char *const prefixes[] = {
	"[kernel.kallsyms]",
	"[guest.kernel.kallsyms]",
	"[anon:",
	"[anon_shmem:",
	"[stack:",
	"[",
	"memfd:",
	"SYSV",
	"bpf_prog_",
	"docker-",
	"cri-containerd-",
	"crio-conmon-",
	"crio-",
	"libpod-conmon-",
	"libpod-",
	"qemu-system-",
	"ld-linux-",
	"ld-musl-",
	"vmlinux-",
};

static const char *const suffixes[] = {
	" (deleted)", "]", ".so", ".sh", ".ko", ".scope", ".slice", ".service",
};

bool vocabulary_has(const char *word, size_t length)
{
	for (const char *next = words; *next; next += strcspn(next, " ") + 1)
		if (strncasecmp(next, word, length) == 0 && next[length] == ' ')
			return true;
	return length == 1;
}

bool vocabulary_has_name(const char *name, size_t length)
{
	array_for_each(known, names)
		if (**known == *name && strncmp(*known, name, length) == 0 && !(*known)[length])
			return true;

	char comm[COMM_SIZE] = { 0 };

	return length < sizeof(comm) && workload_knows_program(memcpy(comm, name, length));
}

size_t vocabulary_prefix(const char *name, size_t length)
{
	array_for_each(prefix, prefixes)
		if (strlen(*prefix) <= length && string_starts_with(name, *prefix))
			return strlen(*prefix);
	return 0;
}

size_t vocabulary_suffix(const char *name, size_t length)
{
	array_for_each(suffix, suffixes) {
		size_t size = strlen(*suffix);

		if (size <= length && memcmp(name + length - size, *suffix, size) == 0)
			return size;
	}
	return 0;
}
