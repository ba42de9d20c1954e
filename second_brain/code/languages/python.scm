(class_definition name: (identifier) @name) @define.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition name: (identifier) @name return_type: (_)? @returns) @define.function
(lambda body: (_) @value) @define.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @block

(parameters (identifier) @parameter)
(lambda_parameters (identifier) @parameter)
(default_parameter name: (_) @parameter)
(typed_parameter . (_) @parameter type: (_) @type)
(typed_default_parameter name: (_) @parameter type: (_) @type)
(parameters [(list_splat_pattern) (dictionary_splat_pattern)] @parameter)

(assignment) @assignment
(named_expression name: (_) @bind value: (_) @value)
(for_statement left: (_) @bind right: (_) @each)
(for_in_clause left: (_) @bind right: (_) @each)
(as_pattern alias: (as_pattern_target (_) @name)) @as
(return_statement (_) @return)

(call function: (_) @call)
(decorator [(identifier) (attribute)] @reference)
(import_statement) @import
(import_from_statement) @import
