[(class_declaration name: (_) @name) (record_declaration name: (_) @name)] @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.variant
(delegate_declaration name: (_) @name) @definition.type

; An extension method belongs to the type of its first parameter.
((method_declaration
   returns: (_) @type
   name: (_) @name
   parameters: (_ (parameter (modifier) @_modifier type: (_) @owner))) @definition.method
  (#eq? @_modifier "this"))
(method_declaration returns: (_) @type name: (_) @name) @definition.method
[(constructor_declaration name: (_) @name) (destructor_declaration name: (_) @name)]
  @definition.method
(local_function_statement type: (_) @type name: (_) @name) @definition.function

[(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name)))
 (event_field_declaration
   (variable_declaration type: (_) @type (variable_declarator name: (_) @name)))
 (property_declaration type: (_) @type name: (_) @name)
 (event_declaration type: (_) @type name: (_) @name)] @definition.field
(record_declaration
  (parameter_list (parameter type: (_) @type name: (_) @name) @definition.field))

(base_list [(identifier) (generic_name) (qualified_name) (primary_constructor_base_type)] @base)
(type_parameter name: (_) @parameter)
(type_parameter_constraints_clause
  (identifier) @bounded (type_parameter_constraint type: (_) @bound))

[(method_declaration) (constructor_declaration) (destructor_declaration) (operator_declaration)
 (conversion_operator_declaration) (indexer_declaration) (accessor_declaration)
 (local_function_statement) (lambda_expression) (anonymous_method_expression)] @scope.function
[(block) (for_statement) (foreach_statement) (using_statement) (fixed_statement) (catch_clause)
 (switch_section) (switch_expression_arm) (query_expression) (arrow_expression_clause)] @scope
; The parameters of a primary constructor are visible in all of the type.
[(class_declaration (parameter_list)) (struct_declaration (parameter_list))
 (record_declaration (parameter_list)) (delegate_declaration)] @scope.members

[(parameter type: (_)? @type name: (_) @local) (parameter_list type: (_) @type . name: (_) @local)]
(implicit_parameter) @local
[(local_declaration_statement (variable_declaration
   type: (_) @type (variable_declarator name: (_) @local (_)? @value)))
 (using_statement (variable_declaration
   type: (_) @type (variable_declarator name: (_) @local (_)? @value)))
 (for_statement (variable_declaration
   type: (_) @type (variable_declarator name: (_) @local (_)? @value)))]
(foreach_statement type: (_) @type left: (identifier) @local right: (_) @elements)
[(declaration_expression type: (_) @type name: (_) @local)
 (declaration_pattern type: (_) @type name: (_) @local)
 (catch_declaration type: (_) @type name: (_) @local)]
[(parenthesized_variable_designation name: (_) @local) (recursive_pattern name: (_) @local)
 (let_clause name: (_) @local) (join_clause name: (_) @local)]
(from_clause name: (_) @local . (_) @elements)

; A named argument sets a property only in a record, where it is spelt like one.
((argument name: (_) @key) (#match? @key "^[A-Z]"))
((argument name: (_) @ignore) (#not-match? @ignore "^[A-Z]"))
(initializer_expression (assignment_expression left: (identifier) @key))
[(attribute_argument name: (_) @key) (with_initializer . (identifier) @key)
 (subpattern . (identifier) @key . (_))]

(attribute name: (identifier) @directive)
[(using_directive) (preproc_else)] @directive
[(namespace_declaration name: (_) @directive)
 (file_scoped_namespace_declaration name: (_) @directive)]
[(tuple_element name: (_) @ignore) (labeled_statement . (identifier) @ignore)]
