"""Stands in for perf. It logs its arguments, and then does what $STAND_IN says.

    copy:FILE   "records" that file, and runs the command or answers on the control channel
    fail        moves the earlier recording aside and leaves an empty one, as perf does
    real:PERF   runs that perf, with cpu-clock in place of the trace event
"""

import json
import os
import select
import shutil
import signal
import subprocess
import sys

arguments = sys.argv[1:]
if arguments == ["--version"]:
    print("perf version", os.environ.get("STAND_IN_VERSION", "6.1.0"))
    sys.exit()
with open("perf.json", "w") as log:
    json.dump(arguments, log)
action, _, path = os.environ["STAND_IN"].partition(":")
output = arguments[arguments.index("-o") + 1]

if action == "real":
    os.execv(path, [path, "record", "-e", "cpu-clock:u", *arguments[arguments.index("-o"):]])
if os.path.exists(output):
    os.rename(output, output + ".old")
if action == "fail":
    open(output, "w").close()
    sys.exit("failed to mmap with 12 (Cannot allocate memory)")
shutil.copyfile(path, output)
print("a word from perf", file=sys.stderr)
if "--" in arguments:
    sys.exit(subprocess.call(arguments[arguments.index("--") + 1:]))
signal.signal(signal.SIGINT, lambda *_: sys.exit())
channel = next(each for each in arguments if each.startswith("--control=fd:"))
control, answers = map(int, channel.split(":")[1].split(","))
os.read(control, 64)
os.write(answers, b"ack\n\0")
select.select([control], [], [], 30)
