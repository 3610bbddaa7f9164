# All of it goes below the prefix. The settings are samples there, so that "make install" never
# replaces those in /etc/statspool.
samplesdir = $(pkgdatadir)/etc
dist_samples_DATA = %D%/statspool.conf

downsampledir = $(samplesdir)/downsample
dist_downsample_DATA = %D%/downsample/statspool.conf

examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = $(srcdir)/%D%/examples/*.conf

dropindir = $(pkgdatadir)/drop-ins
dist_dropin_DATA = $(srcdir)/%D%/systemd/drop-ins/*.conf

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = %D%/completion/statspool.bash

sysusersdir = $(prefix)/lib/sysusers.d
dist_sysusers_DATA = %D%/systemd/sysusers.d/statspool.conf

tmpfilesdir = $(prefix)/lib/tmpfiles.d
dist_tmpfiles_DATA = %D%/systemd/tmpfiles.d/statspool.conf

unitdir = $(prefix)/lib/systemd/system
unit_DATA = %D%/systemd/statspool.service %D%/systemd/statspool-downsample.service
EXTRA_DIST += $(unit_DATA:=.in)
CLEANFILES += $(unit_DATA)

$(unit_DATA): $(unit_DATA:=.in) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|[@]bindir@|$(bindir)|' $(srcdir)/$@.in >$@
