# A pod's first process: sh -c THIS sh SECONDS COUNT INPUT_PIECE... COMMAND...
# Its termination message is "ended|late|stopped STATUS BYTES", and then the final line if that is short.
seconds=$1 count=$2
shift 2
exec 2>&1 # a container's two streams are merged in any order, even within a long line
here=$(mktemp -d) && mkfifo "$here/output" "$here/copy" || exit
while [ "$count" -gt 0 ]; do
  printf %s "$1"
  shift
  count=$((count - 1))
done >"$here/input"

tr -d '\r' <"$here/copy" | LC_ALL=C grep -a '^[[:space:]]*{' |
  LC_ALL=C grep -av '^[[:space:]]*{[[:space:]]*"progress"[[:space:]]*:[-+.0-9eE[:space:]]*}[[:space:]]*$' |
  tail -n 1 | head -c 5000000 >"$here/final" &
filter=$!
tee "$here/copy" <"$here/output" &
copier=$!

end=ended
"$@" <"$here/input" >"$here/output" &
simulator=$!
trap 'end=stopped; kill "$simulator"' TERM
trap 'end=late; kill -s KILL "$simulator"' USR1
{ sleep "$seconds" && kill -s USR1 $$; } &
wait "$simulator"
status=$?
[ "$end" = ended ] || wait "$simulator" # it may be writing a checkpoint
trap '' TERM USR1

{ sleep 5 && kill "$copier"; } & # in case the simulator has left a child that holds its output open
wait "$filter"
bytes=$(wc -c <"$here/final")
{
  echo "$end $status $bytes"
  [ "$bytes" -gt 2000 ] || cat "$here/final"
} >/dev/termination-log
# Again, and last: only a running container's log is rotated, and only the newest file can be read.
printf '\nleadline-final-line:'
cat "$here/final"
exit "$status"
