"""The checker. `instrument` has its passes and `report` its reports; they share only what lies beside them."""
