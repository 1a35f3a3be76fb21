"""What the workflow and its notebooks need: settings, intervals, claims and plots."""
