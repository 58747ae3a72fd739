# Packs one of the lab's releases the way RKE2 is packaged. Define `version` and `tarball`.
%global _binary_payload w1.gzdio
%global __os_install_post %{nil}
%global _build_id_links none

Name: rke2-common
Version: %{version}
Release: 0.el9
Summary: Stand-in for RKE2
License: Apache-2.0
AutoReqProv: no
Requires: rke2-selinux

%description
%{summary}

%install
mkdir -p %{buildroot}/usr %{buildroot}/etc/sysconfig
tar -xf '%{tarball}' -C %{buildroot}/usr
cd %{buildroot}/usr/lib/systemd/system
sed -i 's|/usr/local|/usr|' *.service
for role in server agent; do mv rke2-$role.env %{buildroot}/etc/sysconfig/rke2-$role; done

%files
/usr/bin/*
/usr/share/rke2

# The scriptlet is in Lua because rpm's database has no /bin/sh on Debian. It restarts the unit on an upgrade, and waits.
%define role() \
%package -n rke2-%1\
Summary: Stand-in for RKE2's %1\
AutoReqProv: no\
Requires: rke2-common = %{version}-%{release}\
%description -n rke2-%1\
The unit.\
%files -n rke2-%1\
/usr/lib/systemd/system/rke2-%1.service\
%config(noreplace) /etc/sysconfig/rke2-%1\
%postun -n rke2-%1 -p <lua>\
if tonumber(arg[2]) >= 1 then os.execute("systemctl try-restart rke2-%1.service; touch /run/scriptlet-ran") end\
%{nil}

%role server
%role agent

%package -n rke2-selinux
Version: 0.1
Summary: Stand-in for RKE2's SELinux policy
BuildArch: noarch
%description -n rke2-selinux
Empty.
%files -n rke2-selinux
