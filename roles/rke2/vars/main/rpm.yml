---
__rke2_method: >-
  {{ rke2_install_method if rke2_install_method != 'auto'
     else ('rpm' if __rke2_state.method == 'rpm' else 'tar') if __rke2_state.method
     else 'rpm' if rke2_rpm_url or rke2_rpm_dir else 'tar' }}
__rke2_rpm_by_zypper: "{{ rke2_rpm_package_manager == 'zypper' }}"
__rke2_rpm_url: "{{ (rke2_rpm_url | trim or 'https://rpm.rancher.io').rstrip('/') }}"
__rke2_rpm_version: "{{ __rke2_installed.version[1:] | regex_replace('[+-]', '~') }}"
__rke2_rpm_repos:
  rancher-rke2-common: common/{{ rke2_rpm_platform }}/noarch
  rancher-rke2: "{{ __rke2_rpm_version.split('.')[:2] | join('.') }}/{{ rke2_rpm_platform }}/$basearch"
__rke2_rpm_names: [rke2-selinux, "rke2-common-{{ __rke2_rpm_version }}", "rke2-{{ rke2_type }}-{{ __rke2_rpm_version }}"]
# This release's two packages, and all that belongs to no release. Downloads may have a dot for the tilde.
__rke2_rpm_files: >-
  {%- set paths = __rke2_rpm_found.files | map(attribute='path') | sort -%}
  {%- set files = paths | reject('search', '/rke2-(common|server|agent)-[^/]*$') | list -%}
  {%- for name in __rke2_rpm_names[1:] -%}
  {%-   set pattern = '/' ~ name | replace('~', '[~.]') ~ '-[^/]*[.]' ~ __rke2_rpm_arch ~ '[.]rpm$' -%}
  {%-   set found = paths | select('search', pattern) | list -%}
  {%-   set _ = files.append(found[-1] if found else undef(rke2_rpm_dir ~ ' has no ' ~ name ~ ' for ' ~ __rke2_rpm_arch) | string) -%}
  {%- endfor -%}
  {{ files }}
__rke2_rpm_arch: "{{ 'aarch64' if __rke2_state.arch == 'arm64' else 'x86_64' }}"
