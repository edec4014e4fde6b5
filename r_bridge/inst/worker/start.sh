# Usage: sh start.sh PYTHON SCRIPT DIRECTORY R_PID
# Run the worker in the background, so that closing its pipe never blocks R, and
# write its exit status to DIRECTORY/status. R alone handles Ctrl-C.
trap '' INT
exec 3<&0 >"$3/log" 2>&1
{
    "$1" -E -u -X utf8 -X faulthandler "$2" "$3" "$4" <&3 3<&-
    echo $? >"$3/status.part" && mv "$3/status.part" "$3/status"
} &
