"""MOA's own clusterers and detectors, from the jar that CapyMOA ships, as estimators."""
