# Built by "contrib/package rpm", which defines release_version. It uses none of systemd's macros,
# so that it also builds where they are missing, as on Debian.
%global units statspool.service statspool-downsample.service

Name: statspool
Version: %{release_version}
Release: 1%{?dist}
Summary: Metrics agent for storage nodes
License: MIT
Source0: statspool-%{version}.tar.gz

BuildRequires: bpftool clang gcc make
BuildRequires: pkgconfig(cmocka) pkgconfig(expat) pkgconfig(jansson) pkgconfig(yajl)
BuildRequires: pkgconfig(libbpf) pkgconfig(libcurl) pkgconfig(libdeflate) pkgconfig(libmicrohttpd)
BuildRequires: pkgconfig(libisal) snappy-devel pkgconfig(zlib)
BuildRequires: pkgconfig(libuv) pkgconfig(ncursesw)
Suggests: smartmontools
Requires(post): systemd
Requires(preun): systemd
Requires(postun): systemd

%description
statspool measures a node's processors, drives, volumes, cgroups and network
every second, and collects from NetApp ONTAP, StorPool and Ceph. It keeps the
points in a spool on disk until each InfluxDB or VictoriaMetrics server has
taken them, so that an outage or a crash leaves no hole.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/statspool
%make_build

%install
%make_install
mkdir %{buildroot}/etc
mv %{buildroot}%{_datadir}/statspool/etc %{buildroot}/etc/statspool

%check
%make_build check

# No file of the package is the spool, so erasing the package leaves it.
%post
systemd-sysusers statspool.conf
systemd-tmpfiles --create statspool.conf
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%preun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now %{units} || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" -eq 0 ] || systemctl try-restart %{units} || :
fi

%files
%license LICENSE
%config(noreplace) /etc/statspool/statspool.conf
%config(noreplace) /etc/statspool/downsample
%{_bindir}/statspool
%{_datadir}/bash-completion/completions/statspool.bash
%{_datadir}/statspool
%doc %{_docdir}/statspool
%{_mandir}/man5/statspool.conf.5*
%{_mandir}/man8/statspool.8*
%{_prefix}/lib/systemd/system/*.service
%{_prefix}/lib/sysusers.d/statspool.conf
%{_prefix}/lib/tmpfiles.d/statspool.conf
