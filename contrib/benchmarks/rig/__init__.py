"""What contrib/bench runs: statspool beside its peers. docs/performance.md has the method."""
