"""The classifiers. `nets.architectures` says what each reads and how it learns."""
