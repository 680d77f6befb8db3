#!/usr/bin/env bash
# Saves a project and its data folder as one version of Assay leaves them. docs/store.md says why.
# usage: make.sh ASSAY NEW.zip
# It needs Linux, Go, zip, and the right to make a UTS namespace.
set -euo pipefail
[[ ! -e $2 ]] || { echo "$2 exists, and is never made again" >&2; exit 1; }

# Temporal records the host's name, and an imported trace its path, so neither may be the maker's own.
if [[ ${3:-} != inside ]]; then
	exec unshare --uts "$0" "$(realpath "$1")" "$(realpath "$2")" inside
fi
hostname host
root=/tmp/release
mkdir "$root"
trap 'rm -rf "$root"' EXIT
mkdir "$root/project" "$root/saved"
go build -C "$(dirname "$0")/../agent" -o "$root/agent"
ln -s "$1" "$root/assay"
archive=$2 PATH=$root:$PATH
cd "$root/project"

# config NAME HARNESS-LINE INPUT COUNT
config() {
	printf 'harness:\n  name: scripted\n  command: [../agent]\n  %s\ntasks: %s.jsonl\n' "$2" "$1" >"$1.yaml"
	for ((i = 0; i < $4; i++)); do
		echo "{\"id\": \"t$i\", \"input\": \"$3\", \"oracle\": {\"expectedOutput\": \"ok\"}}"
	done >"$1.jsonl"
}
modules='modules: [{id: a, kind: tool}, {id: b, kind: tool}, {id: c, kind: memory}]'
config assay "$modules" game 4
config held "$modules" game 2
echo '{"id": "held", "input": "held", "oracle": {"expectedOutput": "ok"}}' >>held.jsonl
config misled 'interventions: true' misled 1
config baseline 'replace: {breaks: []}' game 3
config candidate 'replace: {breaks: [t0]}' game 3
config tune 'retries: 1' level 30
echo 'tune: {coordinates: {level: [0, 2]}}' >>tune.yaml
echo 'changes: [{what: Breaks one, touches: [breaks]}]' >change.yaml
echo '[{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi", "usage": {"prompt_tokens": 30, "completion_tokens": 2}}]' >chat.json

assay run --id suite --repeats 3
assay rescore suite
assay ablate --id ablation --reuse suite
assay shapley --id shapley --budget 28
assay run -f misled.yaml --id misled
assay rca "$(assay export misled | grep -o '[0-9a-f]\{20\}')" --id rca
assay gate -f candidate.yaml --baseline baseline.yaml --manifest change.yaml --id gate || (($? == 1))
assay tune -f tune.yaml --id tune --budget 120
checkpoint=$(basename .assay/store/checkpoints/* .json.zst)
assay checkpoint admit "$checkpoint" --id admission --budget 120 --by release --why "it helps"
assay checkpoint promote "$checkpoint" --by release --why "it held up"
trace=$(assay trace import chat.json --json | sed -n 's/.*"id": "\(.*\)".*/\1/p')
rm -r .assay/temporal chat.json # testdata/histories has such workflows

# hold ID starts or resumes a sweep, and returns once both of its slots are held.
hold() {
	rm -f release calls.log
	assay shapley -f held.yaml --id "$1" --concurrency 2 --seed 1 &
	until [[ $(grep -sc held calls.log) == 2 ]]; do sleep 0.1; done
	sleep 1
}
for id in paused killed; do
	hold "$id"
	assay pause "$id"
	touch release
	wait $! || (($? == 4))
done
hold killed
kill -9 $!
wait $! || true
sleep 1
rm -rf calls.log .assay/store/reserve .assay/index .assay/temporal/server.log
cp -r . ../copy

# save ARG... keeps a command, its exit status and its output, which it takes from the copy.
n=100
save() {
	local status=0 output
	output=$(assay "$@") || status=$?
	printf '%s %s\n%s\n' "$status" "$*" "$output" >"../saved/$((n++))"
}
cd ../copy
save list --json
for id in suite ablation shapley rca gate tune admission paused killed; do
	save status "$id" --json
	save report "$id" --json
	save export "$id" --results
done
save checkpoint list --json
save checkpoint show "$checkpoint" --json
save trace cost "$trace" --json
touch release
for id in paused killed; do
	save resume "$id" --json
	save export "$id"
done

cd ..
zip -qr9XD "$archive" project saved
