# Sourced by the launchers, with $root and $extras set: runs bin/setup unless .venv is up to date.
stamp=$root/.venv/installed-$extras
if [ ! -e "$stamp" ] || [ "$root/pyproject.toml" -nt "$stamp" ] || [ "$root/constraints.txt" -nt "$stamp" ]; then
    "$root/bin/setup" "$extras"
fi
