import pandas as pd
from python_calamine import CalamineWorkbook

from breedhouse.formats.frozen.mating_plan import mating_plan_files
from breedhouse.formats.io.uploads import formula_warnings
from tests.sites import write


def test_a_plan_is_written_for_intercross_and_breedbase_with_the_names_of_the_field(tmp_path):
    crosses = pd.DataFrame({"number": [2, 1], "female": ["007", "a"], "male": ["007", "=1+1"], "seeds": [None, 80]})
    files = mating_plan_files(crosses.set_axis([7, 3]), "2024A", (3, "../Table é", "iita"), {"a": "A, tall"})
    wishes, upload = (write(tmp_path, name, content) for name, content in files)
    assert wishes.name == "plan_3_table_e_iita_intercross.csv"
    assert wishes.read_text().splitlines() == [
        "femaleDbId,maleDbId,femaleName,maleName,wishType,wishMin,wishMax",
        '"A, tall",=1+1,"A, tall",=1+1,seeds,80,80',
        "007,007,007,007,cross,1,1",
    ]
    assert CalamineWorkbook.from_path(upload).get_sheet_by_index(0).to_python() == [
        ["cross_unique_id", "cross_type", "female_parent", "male_parent"],
        ["2024A_3_1", "biparental", "A, tall", "=1+1"],
        ["2024A_3_2", "self", "007", "007"],
    ]
    [warning] = formula_warnings([wishes, write(tmp_path, "plain.csv", "clone\nA-1\n")])
    assert f"formulas: =1+1. Import {wishes.name} into" in warning
