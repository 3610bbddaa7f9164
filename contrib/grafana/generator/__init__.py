"""Makes the dashboards and the alert rules."""
