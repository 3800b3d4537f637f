- id: wherry-check
  name: wherry check
  description: Tell whether the repository's manifests would be admitted. wherry must be on the PATH.
  language: system
  entry: wherry check
  # A change to one file can break a unit that includes it, so all are checked.
  pass_filenames: false
  files: \.(ya?ml|json|tpl)$
