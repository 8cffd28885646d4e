#!/bin/sh
# Lists the Go packages that one of the Makefile's extra passes covers.
#   twins     those with a file that the purego tag selects
#   portable  those, and those that import one directly
#   neon      those with assembly for Arm
set -eu

twins() {
	files='{{.ImportPath}} {{.GoFiles}}'
	changed=$({ GOARCH=amd64 CGO_ENABLED=1 go list -f "$files" ./... && GOARCH=amd64 CGO_ENABLED=1 go list -tags purego -f "$files" ./...; } |
		sort | uniq -u | cut -d' ' -f1 | uniq)
	echo "${changed:?no package has a portable twin}"
}

case $1 in
twins)
	twins
	;;
portable)
	changed=$(twins)
	go list -f '{{.ImportPath}} {{join .Imports " "}}' ./... | grep -wF "$changed" | cut -d' ' -f1
	;;
neon)
	GOARCH=arm64 CGO_ENABLED=1 go list -f '{{if .SFiles}}{{.ImportPath}}{{end}}' ./...
	;;
*)
	echo "usage: $0 twins|portable|neon" >&2
	exit 2
	;;
esac
