#!/usr/bin/env bash
# Stands in for a C compiler and an archiver in cross.sh: it leaves each output empty.
previous=
for word in "$@"; do
  case $previous:$word in
    -o:* | cq*:*) : >"$word" ;;
    *:-Fo*) : >"${word#-Fo}" ;;
    *:-out:*) : >"${word#-out:}" ;;
  esac
  previous=$word
done
