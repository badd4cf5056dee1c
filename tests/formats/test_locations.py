"""A sheet without a location does not make a second trial."""

FIRST = "trial,location,rep,plot,clone,height\nT,Ibadan,1,1,a,10\nT,Ibadan,1,2,b,12\nT,Ibadan,1,3,c,11\n"


def test_a_second_sheet_of_the_same_plots_takes_their_locations(land):
    elsewhere = "T,Ubiaja,1,4,a,9\nT,Ubiaja,1,5,b,8\n"
    second = "trial,rep,plot,clone,vigour\nT,1,1,a,3\nT,1,2,b,5\nT,1,4,a,4\n"
    seen = land({"first.csv": FIRST + elsewhere, "second.csv": second}).seen("trait", "plot", "location")
    assert seen[5:] == [("vigour", "1", "Ibadan"), ("vigour", "2", "Ibadan"), ("vigour", "4", "Ubiaja")]


def test_further_plots_take_the_trials_only_location(land):
    second = "trial,rep,plot,clone,height\nT,2,4,c,9\nT,2,5,a,13\nT,2,6,b,14\n"
    assert land({"first.csv": FIRST, "second.csv": second}).seen("location") == [("Ibadan",)] * 6


def test_other_plots_with_the_same_numbers_are_another_field(land):
    second = "trial,rep,plot,clone,height\nT,1,1,x,9\nT,1,2,y,13\nT,1,3,z,14\n"
    assert land({"first.csv": FIRST, "second.csv": second}).observations["location"].count() == 3
