"""A contract for import-linter: no file imports itself, by way of others or for types alone."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from importlinter import Contract, ContractCheck, fields, output
from importlinter.application import contract_utils


class NoCycles(Contract):
    ignored_imports = fields.SetField(subfield=fields.ImportExpressionField(), required=False)

    def check(self, graph: Any, verbose: bool, **more: Any) -> ContractCheck:
        ignored: Any = self.ignored_imports
        contract_utils.remove_ignored_imports(graph, ignored, contract_utils.AlertLevel.NONE)
        imports = {
            module: graph.find_modules_directly_imported_by(module) for module in sorted(graph.modules)
        }
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"cycle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check: ContractCheck) -> None:
        output.print_error(" imports\n".join(check.metadata["cycle"]))
