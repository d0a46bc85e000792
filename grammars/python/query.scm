(function_definition name: (identifier) @name return_type: (_)? @type) @definition.function
(class_definition name: (identifier) @name) @definition.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @definition.variable
[(function_definition type_parameters: (_ (type (identifier) @parameter)))
 (class_definition type_parameters: (_ (type (identifier) @parameter)))]
(type_alias_statement left: (type (identifier) @name) right: (_) @type) @definition.type
(module (expression_statement
  (assignment left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])
    @definition.variable))

(assignment
  left: (attribute object: (identifier) @_object attribute: (identifier) @name)
  type: (_)? @type
  right: (_)? @value
  (#any-of? @_object "self" "cls")) @attribute
(assignment
  left: (pattern_list (attribute object: (identifier) @_object attribute: (identifier) @name))
  (#any-of? @_object "self" "cls")) @attribute
(decorated_definition
  (decorator) @_decorator
  definition: (function_definition name: (_) @getter)
  (#match? @_decorator "(property|\\.setter|\\.deleter)$"))
(decorated_definition
  (decorator) @_decorator
  definition: (function_definition name: (_) @name return_type: (_)? @type) @declaration.function
  (#match? @_decorator "overload$"))

[(function_definition) (lambda)] @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
(return_statement (_) @return)
(yield) @return

(parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @local)
(lambda_parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @local)
(default_parameter name: (_) @local)
(typed_parameter . (identifier) @local type: (_) @type)
(typed_parameter . [(list_splat_pattern) (dictionary_splat_pattern)] @local)
(typed_default_parameter name: (_) @local type: (_) @type)
(named_expression name: (_) @local value: (_) @value)
(assignment left: [(pattern_list) (tuple_pattern) (list_pattern)] @local right: (_) @value)
(for_statement left: (_) @local right: (_) @elements)
(for_in_clause left: (_) @local right: (_) @elements)
(with_item (as_pattern . (_) @entered alias: (_) @local))
(except_clause (as_pattern . (_) @type alias: (_) @local))
[(case_pattern (dotted_name . (identifier) @local .))
 (keyword_pattern (dotted_name . (identifier) @local .))
 (as_pattern (case_pattern) . (identifier) @local)
 (splat_pattern (identifier) @local)]
(assignment left: (attribute) @assigned)
(global_statement (identifier) @global)
((call function: (_) @_callee arguments: (argument_list) @operands) @test
  (#eq? @_callee "isinstance"))

[(import_statement) (import_from_statement)] @directive
(type [(string) @directive (subscript subscript: (string) @directive)])
(module (expression_statement
  (_ left: (identifier) @_name right: (_ (string (string_content) @directive))))
  (#eq? @_name "__all__"))
