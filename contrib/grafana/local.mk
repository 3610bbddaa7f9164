grafanadir = $(pkgdatadir)/grafana
grafana_dashboardsdir = $(grafanadir)/dashboards
grafana_alertingdir = $(grafanadir)/provisioning/alerting
grafana_providersdir = $(grafanadir)/provisioning/dashboards
grafana_sourcesdir = $(grafanadir)/provisioning/datasources

# The tarball has them already, with the rest of contrib.
grafana_dashboards_DATA = $(srcdir)/%D%/dashboards/*.json
grafana_alerting_DATA = $(srcdir)/%D%/provisioning/alerting/*.json
grafana_providers_DATA = %D%/provisioning/dashboards/statspool.yaml
grafana_sources_DATA = %D%/provisioning/datasources/statspool.yaml
