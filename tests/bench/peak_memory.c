/*
 * peak_memory COMMAND...
 *
 * Runs a command, then prints its peak resident size in KiB as the last line of standard output.
 * A child's peak starts at its parent's size, so Python cannot measure a small one itself.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (argc < 2) {
		fputs("usage: peak_memory COMMAND...\n", stderr);
		return 2;
	}

	pid_t child = fork();

	if (child == 0)
		execvp(argv[1], argv + 1);
	if (child <= 0 || wait4(child, &status, 0, &usage) < 0) {
		perror(argv[1]);
		return 127;
	}
	printf("%ld\n", usage.ru_maxrss);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
