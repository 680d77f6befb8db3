harness: {builtin: oncall}
tune:
  coordinates: {check: [never, numbers]}
  models: [scripted-small]
  profiles: {small-fix: {tags: [small]}}
