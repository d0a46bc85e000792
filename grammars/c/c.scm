(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))
    (pointer_declarator declarator: (pointer_declarator
      declarator: (function_declarator declarator: (identifier) @name)))
  ]) @definition.function
(declaration
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))
    (pointer_declarator declarator: (pointer_declarator
      declarator: (function_declarator declarator: (identifier) @name)))
  ]) @declaration.function
(declaration
  type: (_) @type
  declarator: [
    (identifier) @name (pointer_declarator) @name (array_declarator) @name
    (function_declarator declarator: (parenthesized_declarator) @name)
    (init_declarator value: (_) @value) @name
  ]) @definition.variable
(field_declaration
  type: (_) @type
  declarator: [
    (field_identifier) @name (pointer_declarator) @name (array_declarator) @name
    (function_declarator declarator: (parenthesized_declarator) @name)
  ]) @definition.field

[(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))
 (type_definition type: (struct_specifier !name body: (_)) declarator: (type_identifier) @name)]
  @definition.struct
(enum_specifier name: (_) @name body: (_)) @definition.enum
(enumerator name: (_) @name) @definition.variant
(type_definition
  type: (_) @type
  declarator: [(type_identifier) (pointer_declarator) (array_declarator) (function_declarator)]
    @name) @definition.type
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)] @definition.macro

(function_definition) @scope.function
[(compound_statement) (for_statement)] @scope

(function_definition
  declarator: [
    (function_declarator parameters: (_ (_ type: (_) @type declarator: (_) @local)))
    (_ (function_declarator parameters: (_ (_ type: (_) @type declarator: (_) @local))))
    (_ (_ (function_declarator parameters: (_ (_ type: (_) @type declarator: (_) @local)))))
  ])

[(preproc_include) (preproc_def) (preproc_function_def)] @directive
((preproc_call directive: (_) @_word) @directive (#eq? @_word "#undef"))
(preproc_params) @ignore
(parameter_declaration declarator: (_) @ignore)
