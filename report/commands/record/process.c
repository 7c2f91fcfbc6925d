#include "report/commands/record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CAPTURED_BYTES (16 * KIB)
#define STATUS_NOT_EXECUTED 127

static sigset_t blocked;

void signals_block(void)
{
	static const int signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR2 };
	sigset_t earlier;

	sigprocmask(SIG_BLOCK, NULL, &earlier);
	sigemptyset(&blocked);
	array_for_each(each, signals) {
		struct sigaction action;

		/* Under nohup, a hangup must not end the recording. */
		sigaction(*each, NULL, &action);
		if (!sigismember(&earlier, *each) &&
		    !(*each == SIGHUP && action.sa_handler == SIG_IGN))
			sigaddset(&blocked, *each);
	}
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

void signals_unblock(void)
{
	/* Signals that came while perf was finishing have already had their effect. */
	while (sigtimedwait(&blocked, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_UNBLOCK, &blocked, NULL);
	sigemptyset(&blocked);
}

/* Returns only if it fails. */
static void execute(const struct launch *launch)
{
	/* ptinspect ignores these two for its own output. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &blocked, NULL);
	if (launch->output)
		dup2(launch->output, STDOUT_FILENO);
	if (launch->errors)
		dup2(launch->errors, STDERR_FILENO);
	array_for_each(fd, launch->kept)
		if (*fd)
			fcntl(*fd, F_SETFD, 0);
	if (!launch->is_held || ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
		execvp(launch->words[0], (char *const *)launch->words);
}

pid_t process_start(const struct launch *launch)
{
	int failure[2], problem = 0;

	/* Where this is ignored, the kernel keeps no wait status. */
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(failure, O_CLOEXEC) != 0)
		return -1;

	pid_t pid = fork();

	if (pid == 0) {
		execute(launch);
		problem = errno;
		_exit(write(failure[1], &problem, sizeof(problem)) > 0 ? STATUS_NOT_EXECUTED : 1);
	}
	problem = pid < 0 ? errno : 0;
	close(failure[1]);
	if (pid > 0 && read(failure[0], &problem, sizeof(problem)) > 0)
		process_wait(pid);
	close(failure[0]);
	errno = problem;
	return problem ? -1 : pid;
}

int process_wait(pid_t pid)
{
	int status = W_EXITCODE(STATUS_NOT_EXECUTED, 0);

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

int capture_create(void)
{
	int fd = memfd_create("messages", MFD_CLOEXEC);

	return fd < 0 ? 0 : fd;
}

const char *capture_read(int fd, struct arena *arena)
{
	char bytes[MAX_CAPTURED_BYTES];
	ssize_t size = fd ? pread(fd, bytes, sizeof(bytes), 0) : 0;

	if (fd)
		close(fd);
	return arena_copy(arena, bytes, size < 0 ? 0 : (size_t)size);
}

const char *process_output(const char *const *words, int *status, struct arena *arena)
{
	int capture = capture_create();
	pid_t pid = process_start(&(struct launch){ words, .output = capture, .errors = capture });

	*status = pid < 0 ? W_EXITCODE(STATUS_NOT_EXECUTED, 0) : process_wait(pid);
	return capture_read(capture, arena);
}

static bool has_ended(pid_t pid, int *status)
{
	return waitpid(pid, status, WNOHANG) != 0;
}

/* perf finishes its file on SIGINT and SIGTERM, and takes a snapshot on SIGUSR2. */
static int signal_for_perf(int received)
{
	return received == SIGINT || received == SIGUSR2 ? received : SIGTERM;
}

struct outcome processes_supervise(pid_t perf, pid_t command)
{
	struct outcome outcome = { 0 };
	bool perf_runs = true, command_runs = command, was_asked_to_stop = false;
	sigset_t awaited = blocked;

	sigaddset(&awaited, SIGCHLD);
	while (perf_runs || command_runs) {
		int received = sigwaitinfo(&awaited, NULL);

		if (received > 0 && received != SIGCHLD) {
			outcome.interrupted |= received != SIGUSR2 && (command_runs || !command);
			if (perf_runs || received != SIGUSR2)
				kill(perf_runs ? perf : command, signal_for_perf(received));
		}
		if (command_runs && has_ended(command, &outcome.command_status))
			command_runs = false;
		if (perf_runs && has_ended(perf, &outcome.perf_status))
			perf_runs = false;
		if (command && perf_runs != command_runs && !was_asked_to_stop) {
			/* perf also ends by itself, as soon as the command begins to exit. */
			kill(perf_runs ? perf : command, perf_runs ? SIGINT : SIGTERM);
			was_asked_to_stop = true;
		}
	}
	/* perf ends as its command did, unless it failed itself and left the file unfinished. */
	if (!command)
		outcome.command_status = outcome.perf_status;
	return outcome;
}
