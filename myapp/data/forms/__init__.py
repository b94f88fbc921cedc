"""The data area's forms. `values.ValuesForm` serves any list of fields, in other areas too."""
