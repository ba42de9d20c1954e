(function_definition) @function
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))]) @function
(struct_specifier name: (_) @name body: (_)) @define.struct
(union_specifier name: (_) @name body: (_)) @define.struct
(enum_specifier name: (_) @name body: (_)) @define.enum
(type_definition declarator: (type_identifier) @name @define.type)
(preproc_function_def name: (_) @name) @define.macro
(preproc_include path: [(string_literal) (system_lib_string)] @include)
(call_expression function: [(identifier) @call (field_expression field: (_) @call)])
