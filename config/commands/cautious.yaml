# What reaches other machines or cannot be undone.
ask:
  - git push
  - ssh
  - psql
  - rm <outside>
  - rmdir <outside>
  - unlink <outside>
  - shred <outside>
  - find <outside> -delete
deny:
  - git push --force main
  - git push --force master
  - mkfs*
  - mke2fs
  - rm -r /
  - rm -r /usr # A shell turns `/*` into a list that has this.
