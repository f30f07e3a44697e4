# deploy/package runs nfpm on this file, in a directory that holds the tarball's contents.
name: cairn
version: ${VERSION}
arch: ${ARCH}
section: database
maintainer: Cairn maintainers
description: |
  Durable, Redis-compatible server for data larger than memory
  Cairn speaks the Redis protocol and keeps its data on disk. By default a
  write is on disk before its reply.
depends:
  - systemd | systemd-standalone-sysusers | systemd-sysusers
umask: 0o022
contents:
  - src: cairn
    dst: /usr/bin/cairn
    file_info: {mode: 0755}
  - src: deploy/cairn.service
    dst: /usr/lib/systemd/system/cairn.service
  - src: deploy/cairn.sysusers
    dst: /usr/lib/sysusers.d/cairn.conf
  - src: deploy/cairn.conf
    dst: /etc/cairn/cairn.conf
    type: config|noreplace
    file_info: {mode: 0640}
  - src: docs/*.md
    dst: /usr/share/doc/cairn/
scripts:
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm
  postremove: deploy/debian/postrm
