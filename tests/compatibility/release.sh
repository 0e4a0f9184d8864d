# Sourced in the repository's root. Unpacks release 0.1 into $release, a folder that goes when the script ends.
commit=14b2e9e7c6128935337d05827b0bca12d2bafd3e
if ! git cat-file -e "$commit^{commit}"; then
  echo "skipped: this needs the git history back to release 0.1, commit $commit"
  exit 77
fi
release=$(mktemp -d)
trap 'rm -r "$release"' EXIT
git archive "$commit" | tar -x -C "$release"
